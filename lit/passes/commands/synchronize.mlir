// RUN: npu-opt %s --lower-to-cmd --synchronize --check-numerics --check-schedule | filecheck %s

!image = tensor<1x8x4x4xf32>
!filter = tensor<4x3x3x4xf32>

// Each engine waits for the one before it, and for the one after it to free the slot.
// CHECK-LABEL: @one_place
// CHECK: cmd.signal host to load[0]
// CHECK-NEXT: cmd.wait load[0] for host
// CHECK-NEXT: cmd.for i to 4 {
// CHECK-NEXT: cmd.copy {{.*}} on load[0]
// CHECK-NEXT: cmd.signal load[0] to vector[0]
// CHECK-NEXT: cmd.wait vector[0] for load[0]
// CHECK-NEXT: cmd.call
// CHECK-NEXT: cmd.signal vector[0] to load[0]
// CHECK-NEXT: cmd.wait load[0] for vector[0]
// CHECK-NEXT: cmd.signal vector[0] to store[0]
// CHECK-NEXT: cmd.wait store[0] for vector[0]
// CHECK-NEXT: cmd.copy {{.*}} on store[0]
// CHECK-NEXT: cmd.signal store[0] to vector[0]
// CHECK-NEXT: cmd.wait vector[0] for store[0]
// CHECK-NEXT: }
// CHECK-NEXT: cmd.signal store[0] to host
// CHECK-NEXT: cmd.wait host for store[0]
// CHECK-NEXT: }
func.func @one_place(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 32>} : !image loc("y")
  return %y : !image
}

// A signal in advance lets each engine run a tile ahead. It is taken back at the end.
// CHECK-LABEL: @two_places
// CHECK: cmd.wait load[0] for host
// CHECK-NEXT: cmd.signal vector[0] to load[0]
// CHECK-NEXT: cmd.signal store[0] to vector[0]
// CHECK-NEXT: cmd.for i to 4 {
// CHECK: cmd.wait vector[0] for store[0]
// CHECK-NEXT: }
// CHECK-NEXT: cmd.wait load[0] for vector[0]
// CHECK-NEXT: cmd.wait vector[0] for store[0]
// CHECK-NEXT: cmd.signal store[0] to host
func.func @two_places(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 32>, npu.buffering = "double"} : !image loc("y")
  return %y : !image
}

// No slot is used again.
// CHECK-LABEL: @one_tile
// CHECK-NOT: cmd.signal vector[i] to load[i]
// CHECK-NOT: cmd.signal store[i] to vector[i]
// CHECK: cmd.wait host for store[i]
func.func @one_tile(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 64>, npu.cores = array<i64: 1, 2>} : !image loc("y")
  return %y : !image
}

// CHECK-LABEL: @two_engines
// CHECK: cmd.signal vector[0] to matrix[0]
// CHECK: cmd.signal matrix[0] to vector[0]
func.func @two_engines(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %a = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.group = array<i64: 0>} : !image loc("a")
  %y = npu.conv %a, %w, %b {padding = [1, 1, 1, 1], npu.engine = "matrix", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 4, 4, 4>, npu.group = array<i64: 0>} : !image loc("y")
  return %y : !image
}

// CHECK-LABEL: @no_copies
// CHECK: cmd.signal host to vector[0]
// CHECK-NEXT: cmd.wait vector[0] for host
// CHECK-NEXT: cmd.call
// CHECK-NEXT: cmd.signal vector[0] to host
func.func @no_copies(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>} : !image loc("y")
  return %y : !image
}

// CHECK-LABEL: @host
// CHECK-NOT: cmd.signal
func.func @host(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "host", npu.offsets = array<i64: 1024>} : !image loc("y")
  return %y : !image
}
