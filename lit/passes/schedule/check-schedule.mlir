// RUN: npu-opt %s --split-input-file --verify-diagnostics --check-schedule

func.func @sound(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %slot = cmd.alloc {offset = 0} : memref<64xi8, "local">
  cmd.signal host to load[0]
  cmd.wait load[0] for host
  cmd.copy %in to %slot on load[0]
  cmd.signal load[0] to store[0]
  cmd.wait store[0] for load[0]
  cmd.copy %slot to %out on store[0]
  cmd.signal store[0] to host
  cmd.wait host for store[0]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @read_too_early(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %slot = cmd.alloc {offset = 0} : memref<64xi8, "local">
  cmd.signal host to load[0]
  cmd.wait load[0] for host
  cmd.signal host to store[0]
  cmd.wait store[0] for host
  cmd.copy %in to %slot on load[0]
  // expected-error @+1 {{copy on store[0] races with copy on load[0]}}
  cmd.copy %slot to %out on store[0]
  cmd.signal store[0] to host
  cmd.wait host for store[0]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// The caller may still be writing the input.
func.func @not_started(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %slot = cmd.alloc {offset = 0} : memref<64xi8, "local">
  // expected-error @+1 {{races with the writing of the inputs}}
  cmd.copy %in to %slot on load[0]
  cmd.signal load[0] to store[0]
  cmd.wait store[0] for load[0]
  cmd.copy %slot to %out on store[0]
  cmd.signal store[0] to host
  cmd.wait host for store[0]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// The second load may come before the first store.
func.func @overwritten_too_early(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %slot = cmd.alloc {offset = 0} : memref<32xi8, "local">
  cmd.signal host to load[0]
  cmd.wait load[0] for host
  cmd.for i to 2 {
    // expected-error @+1 {{copy on load[0] races with copy on store[0]}}
    cmd.copy %in[32 * i : 8xf32] to %slot[0 : 8xf32] on load[0]
    cmd.signal load[0] to store[0]
    cmd.wait store[0] for load[0]
    cmd.copy %slot[0 : 8xf32] to %out[32 * i : 8xf32] on store[0]
  }
  cmd.signal store[0] to host
  cmd.wait host for store[0]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// Each core writes every second column, so they never meet.
func.func @interleaved_cores(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  cmd.for i to 2 {
    cmd.signal host to vector[i]
    cmd.wait vector[i] for host
    cmd.copy %in[8 * i : 4x2xf32, strides [4, 1]] to %out[8 * i : 4x2xf32, strides [4, 1]] on vector[i]
    cmd.signal vector[i] to host
  }
  cmd.for i to 2 {
    cmd.wait host for vector[i]
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// Here they share a column.
func.func @cores_meet(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  cmd.for i to 2 {
    cmd.signal host to vector[i]
    cmd.wait vector[i] for host
    // expected-error @+1 {{copy on vector[1] races with copy on vector[0]}}
    cmd.copy %in[4 * i : 4x3xf32, strides [4, 1]] to %out[4 * i : 4x3xf32, strides [4, 1]] on vector[i]
    cmd.signal vector[i] to host
  }
  cmd.for i to 2 {
    cmd.wait host for vector[i]
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @each_waits_for_the_other(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{deadlock: load[0] waits for a signal that in turn waits for it}}
  cmd.wait load[0] for store[0]
  cmd.signal load[0] to store[0]
  cmd.wait store[0] for load[0]
  cmd.signal store[0] to load[0]
  cmd.copy %in to %out
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// Only a long loop runs out of signals.
func.func @no_signal(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  cmd.signal host to load[0]
  cmd.signal host to load[0]
  cmd.for i to 100 {
    // expected-error @+1 {{deadlock: load[0] waits for host once too often}}
    cmd.wait load[0] for host
  }
  cmd.copy %in to %out
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// It would end a wait of the next run.
func.func @no_wait(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{load[0] never waits for the last signal of host}}
  cmd.signal host to load[0]
  cmd.copy %in to %out
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @outside_its_buffer(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  cmd.for i to 5 {
    // expected-error @+1 {{touches bytes 0 to 80 of a buffer that has 64}}
    cmd.copy %in[16 * i : 4xf32] to %out[0 : 4xf32]
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @slots_overlap(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %slot = cmd.alloc {offset = 0} : memref<64xi8, "local">
  %other = cmd.alloc {offset = 56} : memref<64xi8, "local">
  cmd.signal host to load[0]
  cmd.wait load[0] for host
  cmd.copy %in to %slot on load[0]
  cmd.copy %in to %other on load[0]
  cmd.signal load[0] to store[0]
  cmd.wait store[0] for load[0]
  // expected-error @+1 {{reads 'slot' after 'cmd.copy' has overwritten it}}
  cmd.copy %slot to %out on store[0]
  cmd.signal store[0] to host
  cmd.wait host for store[0]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// Each core has a slot of its own.
func.func @another_core(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %slot = cmd.alloc {offset = 0} : memref<64xi8, "local">
  cmd.signal host to load[0]
  cmd.wait load[0] for host
  cmd.copy %in to %slot on load[0]
  cmd.signal load[0] to store[1]
  cmd.wait store[1] for load[0]
  // expected-error @+1 {{reads bytes of 'slot' that nothing has written}}
  cmd.copy %slot to %out on store[1]
  cmd.signal store[1] to host
  cmd.wait host for store[1]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @host_has_no_slot(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %slot = cmd.alloc {offset = 0} : memref<64xi8, "local">
  // expected-error @+1 {{runs on the host, which has no local memory}}
  cmd.copy %in to %slot
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// Only the seventh step reads what the first has overwritten.
func.func @late_step(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %temporary = cmd.alloc {offset = 24} : memref<4xi8, "main">
  cmd.for i to 16 {
    // expected-error @+1 {{reads 'in' after 'cmd.copy' has overwritten it}}
    cmd.copy %in[4 * i : 1xf32] to %out[4 * i : 1xf32]
    cmd.copy %out[4 * i : 1xf32] to %temporary[0 : 1xf32]
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

// A step may overwrite what the steps so far have read.
func.func @dead_bytes(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %temporary = cmd.alloc {offset = 0} : memref<4xi8, "main">
  cmd.for i to 16 {
    cmd.copy %in[4 * i : 1xf32] to %out[4 * i : 1xf32]
    cmd.copy %out[4 * i : 1xf32] to %temporary[0 : 1xf32]
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @ring_too_small(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %ring = cmd.alloc {offset = 128} : memref<16xi8, "main">
  cmd.for i to 5 {
    cmd.copy %in[0 : 4x1x4xf32] to %ring[0 : 4x1x4xf32, ring 1] rows [i : 1]
    // expected-error @+1 {{reads rows of 'ring' that are not there}}
    cmd.copy %ring[0 : 4x1x4xf32, ring 1] to %out[0 : 4x1x4xf32] rows [-1 + i : 1]
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @never_reset(%h: tensor<4xf32> {npu.next = 0}) -> tensor<4xf32> attributes {npu.target = "portable"} {
  // expected-error @+1 {{is a state that no cmd.reset writes}}
  %state = cmd.input %h {offset = 0} : memref<16xi8, "main">
  %y = cmd.output %state : tensor<4xf32>
  return %y : tensor<4xf32>
}
