// RUN: npu-opt %s --split-input-file --verify-diagnostics --check-numerics --dce

func.func @sound(%x: tensor<1x4x1x2xi8>) -> tensor<2xi8> attributes {npu.target = "portable"} {
  %in = cmd.input %x {offset = 0} : memref<8xi8, "stream">
  %row = cmd.alloc {offset = 0} : memref<2xi8, "main">
  cmd.for i to 4 {
    cmd.pull %in[0 : 4x1x2xi8] to %row[0 : 4x1x2xi8, ring 1] rows [i : 1]
  }
  %out = cmd.alloc {offset = 2} : memref<2xi8, "main">
  cmd.copy %row[0 : 4x1x2xi8, ring 1] to %out[0 : 4x1x2xi8, strides [0, 0, 1]] rows [3 : 1]
  %y = cmd.output %out : tensor<2xi8>
  return %y : tensor<2xi8>
}

// -----

func.func @backwards(%x: tensor<1x4x1x2xi8>) -> tensor<2xi8> attributes {npu.target = "portable"} {
  %in = cmd.input %x {offset = 0} : memref<8xi8, "stream">
  %row = cmd.alloc {offset = 0} : memref<2xi8, "main">
  cmd.for i to 4 {
    // expected-error @+1 {{pulls row 3 when row 0 is next}}
    cmd.pull %in[0 : 4x1x2xi8] to %row[0 : 4x1x2xi8, ring 1] rows [3 - i : 1]
  }
  %out = cmd.alloc {offset = 2} : memref<2xi8, "main">
  cmd.copy %row[0 : 4x1x2xi8, ring 1] to %out[0 : 4x1x2xi8, strides [0, 0, 1]] rows [3 : 1]
  %y = cmd.output %out : tensor<2xi8>
  return %y : tensor<2xi8>
}

// -----

func.func @twice(%x: tensor<1x4x1x2xi8>) -> tensor<2xi8> attributes {npu.target = "portable"} {
  %in = cmd.input %x {offset = 0} : memref<8xi8, "stream">
  %row = cmd.alloc {offset = 0} : memref<2xi8, "main">
  cmd.for i to 4 {
    // expected-error @+1 {{pulls row 0 when row 1 is next}}
    cmd.pull %in[0 : 4x1x2xi8] to %row[0 : 4x1x2xi8, ring 1] rows [0 : 1]
  }
  %out = cmd.alloc {offset = 2} : memref<2xi8, "main">
  cmd.copy %row[0 : 4x1x2xi8, ring 1] to %out[0 : 4x1x2xi8, strides [0, 0, 1]] rows [3 : 1]
  %y = cmd.output %out : tensor<2xi8>
  return %y : tensor<2xi8>
}

// -----

func.func @short(%x: tensor<1x4x1x2xi8>) -> tensor<2xi8> attributes {npu.target = "portable"} {
  // expected-error @+1 {{is not pulled whole}}
  %in = cmd.input %x {offset = 0} : memref<8xi8, "stream">
  %row = cmd.alloc {offset = 0} : memref<2xi8, "main">
  cmd.for i to 3 {
    cmd.pull %in[0 : 4x1x2xi8] to %row[0 : 4x1x2xi8, ring 1] rows [i : 1]
  }
  %out = cmd.alloc {offset = 2} : memref<2xi8, "main">
  cmd.copy %row[0 : 4x1x2xi8, ring 1] to %out[0 : 4x1x2xi8, strides [0, 0, 1]] rows [3 : 1]
  %y = cmd.output %out : tensor<2xi8>
  return %y : tensor<2xi8>
}

// -----

func.func @copied(%x: tensor<1x4x1x2xi8>) -> tensor<2xi8> attributes {npu.target = "portable"} {
  %in = cmd.input %x {offset = 0} : memref<8xi8, "stream">
  %row = cmd.alloc {offset = 0} : memref<2xi8, "main">
  cmd.for i to 4 {
    // expected-error @+1 {{which only cmd.pull can read}}
    cmd.copy %in[0 : 4x1x2xi8] to %row[0 : 4x1x2xi8, ring 1] rows [i : 1]
  }
  %out = cmd.alloc {offset = 2} : memref<2xi8, "main">
  cmd.copy %row[0 : 4x1x2xi8, ring 1] to %out[0 : 4x1x2xi8, strides [0, 0, 1]] rows [3 : 1]
  %y = cmd.output %out : tensor<2xi8>
  return %y : tensor<2xi8>
}
