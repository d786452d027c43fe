// RUN: npu-opt %s --bufferize --tile-loops --double-buffer --check-numerics | filecheck %s

!image = tensor<1x8x4x4xf32>
!filter = tensor<4x3x3x4xf32>

// The weights are loaded once, and keep one place.
// CHECK-LABEL: @turns
// CHECK: cmd.launch {
// CHECK-NEXT: %in = cmd.alloc : memref<2x256xi8, "local">
// CHECK-NEXT: %in_1 = cmd.alloc : memref<576xi8, "local">
// CHECK: cmd.for i to 2 {
// CHECK-NEXT: to %in[0 : 4x4x4xf32, place 1 + i]
// CHECK-NEXT: cmd.call "conv_real" %in[0 : 4x4x4xf32, place 1 + i], %in_1, {{.*}} to %out[0 : 2x4x4xf32, place 1 + i]
// CHECK: cmd.copy %x[320 : 3x4x4xf32] to %in[0 : 3x4x4xf32, place 1]
func.func @turns(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = npu.conv %x, %w, %b {padding = [1, 1, 1, 1], npu.engine = "matrix", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 2, 4, 4>, npu.buffering = "double"} : !image loc("y")
  return %y : !image
}

// The weights take turns with the outer loop.
// CHECK-LABEL: @outer_loop
// CHECK: cmd.for i to 2 {
// CHECK-NEXT: cmd.copy %w[288 * i : 288xui8] to %in_1[0 : 288xui8, place i]
func.func @outer_loop(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = npu.conv %x, %w, %b {padding = [1, 1, 1, 1], npu.engine = "matrix", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 4, 4, 2>, npu.buffering = "double"} : !image loc("y")
  return %y : !image
}

// CHECK-LABEL: @one_tile_a_core
// CHECK-NOT: place
func.func @one_tile_a_core(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 64>, npu.cores = array<i64: 1, 2>, npu.buffering = "double"} : !image loc("y")
  return %y : !image
}

// No copy touches what one layer hands to the next.
// CHECK-LABEL: @handed_on
// CHECK: %in = cmd.alloc : memref<2x
// CHECK-NEXT: %out = cmd.alloc : memref<128xi8, "local">
// CHECK-NEXT: %out_1 = cmd.alloc : memref<2x
func.func @handed_on(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %a = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.group = array<i64: 0>} : !image loc("a")
  %y = npu.unary %a {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 2, 1, 16>, npu.buffering = "double", npu.group = array<i64: 0>} : !image loc("y")
  return %y : !image
}

// CHECK-LABEL: @single
// CHECK-NOT: place
func.func @single(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 32>} : !image loc("y")
  return %y : !image
}
