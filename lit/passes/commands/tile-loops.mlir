// RUN: npu-opt %s --bufferize --tile-loops --check-numerics | filecheck %s

!image = tensor<1x8x4x4xf32>
!filter = tensor<4x3x3x4xf32>

// What stays the same is loaded once. The tiles at the edges have padding, so they stand apart.
// CHECK-LABEL: @rows
// CHECK: cmd.launch {
// CHECK-NEXT: %in = cmd.alloc : memref<256xi8, "local">
// CHECK: cmd.copy %w to %in_1 on load[0]
// CHECK: cmd.copy %x[0 : 3x4x4xf32] to %in[0 : 3x4x4xf32] on load[0]
// CHECK: cmd.for i to 2 {
// CHECK-NEXT: cmd.copy %x[64 + 128 * i : 4x4x4xf32] to %in[0 : 4x4x4xf32] on load[0]
// CHECK-NEXT: cmd.call "conv_real" %in[0 : 4x4x4xf32], {{.*}} on matrix[0] of %layer {window = {rows = {size = 3}, columns
// CHECK-NEXT: cmd.copy %out[0 : 2x4x4xf32] to %y[128 + 128 * i : 2x4x4xf32] on store[0]
// CHECK-NEXT: }
// CHECK-NEXT: cmd.copy %x[320 : 3x4x4xf32]
func.func @rows(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = npu.conv %x, %w, %b {padding = [1, 1, 1, 1], npu.engine = "matrix", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 2, 4, 4>} : !image loc("y")
  return %y : !image
}

// The cores are a loop too.
// CHECK-LABEL: @cores
// CHECK: cmd.for i to 2 {
// CHECK-NEXT: cmd.for j to 2 {
// CHECK-NEXT: cmd.copy %x[256 * i + 128 * j : 32xf32] to %in[0 : 32xf32] on load[i]
func.func @cores(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 32>, npu.cores = array<i64: 1, 2>} : !image loc("y")
  return %y : !image
}

// Each core loads the weights of its own channels.
// CHECK-LABEL: @channels
// CHECK: cmd.for i to 2 {
// CHECK: cmd.copy %w[288 * i : 288xui8] to %in_1 on load[i]
// CHECK: to %y[8 * i : 8x4x2xf32, strides [16, 4, 1]] on store[i]
func.func @channels(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = npu.conv %x, %w, %b {padding = [1, 1, 1, 1], npu.engine = "matrix", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 8, 4, 2>, npu.cores = array<i64: 1, 2>} : !image loc("y")
  return %y : !image
}

// The first result never leaves local memory, and two of its rows are computed twice.
// CHECK-LABEL: @group
// CHECK-NOT: %a = cmd.alloc
// CHECK: cmd.call "unary_real" {{.*}} to %out[0 : 5x1x16xf32, strides [16, 0, 1]] on vector[0]
// CHECK-NOT: on store
// CHECK: cmd.call "conv_real" %out[0 : 5x4x4xf32]
// CHECK: cmd.copy %x[192 : 5x1x16xf32
func.func @group(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %a = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.group = array<i64: 0>} : !image loc("a")
  %y = npu.conv %a, %w, %b {padding = [1, 1, 1, 1], npu.engine = "matrix", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 4, 4, 4>, npu.group = array<i64: 0>} : !image loc("y")
  return %y : !image
}

// Without a tile, the cores share out the rows where they lie.
// CHECK-LABEL: @no_tile
// CHECK-NOT: "local"
// CHECK: cmd.call "conv_real" %x{{.*}} rows [4 * i : 4] on matrix[i]
func.func @no_tile(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = npu.conv %x, %w, %b {padding = [1, 1, 1, 1], npu.engine = "matrix", npu.offsets = array<i64: 1024>, npu.cores = array<i64: 2, 1>} : !image loc("y")
  return %y : !image
}

// CHECK-LABEL: @whole
// CHECK: cmd.launch {
// CHECK-NEXT: cmd.call "unary_real" %x[0 : 128xf32] to %y[0 : 128xf32] on vector[0]
// CHECK-NEXT: }
func.func @whole(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %y = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>} : !image loc("y")
  return %y : !image
}
