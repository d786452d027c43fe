// RUN: npu-opt %s --split-input-file --verify-diagnostics

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
  // expected-error @+1 {{a starts at 8, not at a multiple of 16}}
  cvi.max_pool %m[8 : 8x4x4xi8] to %m[64 : 8x4x4xi8]
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}

// -----

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
  // expected-error @+1 {{a starts in another lane than r}}
  cvi.max %m[0 : 2x4x4xi8, lane 1], 0 : i8 to %m[64 : 2x4x4xi8]
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}

// -----

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
  // expected-error @+1 {{a cannot have strides}}
  cvi.max_pool %m[0 : 8x4x4xi8, strides [32, 8, 2]] to %m[64 : 8x4x4xi8]
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}

// -----

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
  // expected-error @+1 {{the TIU reaches only local memory}}
  cvi.max %x[0 : 8x4x4xi8], 0 : i8 to %m[64 : 8x4x4xi8]
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}

// -----

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
  // expected-error @+1 {{takes integers of 16 bits}}
  cvi.add %m[0 : 8x4x4xi8], %m[0 : 8x4x4xi8] to %m[64 : 8x4x4xi8]
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}

// -----

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
  // expected-error @+1 {{its window gives 3 rows or columns, not 4}}
  cvi.max_pool %m[0 : 8x4x4xi8] to %m[64 : 8x4x4xi8] {b_h = 2}
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}

// -----

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
  // expected-error @+1 {{the field rshift cannot hold 64}}
  cvi.mul %m[0 : 8x4x4xi8], %m[0 : 8x4x4xi8] to %m[64 : 8x4x4xi8] {rshift = 64}
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}

// -----

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
  // expected-error @+1 {{reaches byte 136 of a buffer that has 128}}
  cvi.load %x[8 : 8x4x4xi8] to %m[0 : 8x4x4xi8]
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}

// -----

func.func @main(%t: tensor<128xi8> {npu.name = "x"}) -> (tensor<128xi8> {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  cvi.routine {
    %m = cmd.alloc {offset = 0} : memref<128xi8, "local">
    cvi.load %x[0 : 8x4x4xi8] to %m[0 : 8x4x4xi8]
    // expected-error @+1 {{races with command 1 of the TDMA}}
    cvi.max %m[0 : 8x4x4xi8], 0 : i8 to %m[64 : 8x4x4xi8]
  }
  %r = cmd.output %y : tensor<128xi8>
  return %r : tensor<128xi8>
}
