// RUN: npu-opt %s --split-input-file --verify-diagnostics

func.func @kernel(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{unknown kernel 'unary'}}
  cmd.call "unary" %in to %out
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @parameter(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{unknown parameter 'scal'}}
  cmd.call "unary_real" %in to %out {scal = 1.0}
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @engine(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{unknown engine 'dma'}}
  cmd.copy %in to %out on dma[0]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @dma(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{load only copies}}
  cmd.call "unary_real" %in to %out on load[0]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @memory(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{unknown memory 'locl'}}
  %slot = cmd.alloc : memref<8xi8, "locl">
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @no_loop(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{moves with a loop that is not around it}}
  cmd.copy %in[4 * i : 4xf32] to %out[0 : 4xf32]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @index(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{loops have the indices i, j}}
  cmd.for j to 2 {
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @missing_input(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{binary_real needs its first 2 inputs}}
  cmd.call "binary_real" %in to %out
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @shapes(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{its operands differ in shape}}
  cmd.copy %in[0 : 4xf32] to %out[0 : 8xf32]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @elements(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{differ in the size of an element}}
  cmd.copy %in[0 : 4xf32] to %out[0 : 4xi8]
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @constant(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %w = cmd.constant {value = dense<0> : tensor<64xi8>} : memref<64xi8, "weights">
  // expected-error @+1 {{writes to a constant}}
  cmd.copy %in to %w
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @port(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{needs a buffer of 32 bytes in main memory}}
  %z = cmd.output %out : tensor<8xf32>
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @custom(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  // expected-error @+1 {{must be of a layer that holds a custom op}}
  cmd.call "custom" %in to %out
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @nested(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  cmd.launch {
    // expected-error @+1 {{cannot stand in a launch}}
    cmd.launch {
    }
  }
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}

// -----

func.func @order(%x: tensor<16xf32>) -> tensor<16xf32> attributes {npu.target = "host"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %layer = cmd.layer {op = "npu.unary", precision = "fp32"} : !cmd.layer
  // expected-error @+1 {{'of' is out of place; the order is scratch, rows, channels, on, of, variant}}
  cmd.call "unary_real" %in to %out variant avx2 of %layer
  %y = cmd.output %out : tensor<16xf32>
  return %y : tensor<16xf32>
}
