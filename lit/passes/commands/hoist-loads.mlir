// RUN: npu-opt %s --bufferize --tile-loops --hoist-loads --check-numerics --synchronize --assign-addresses | filecheck %s

!image = tensor<1x8x4x4xf32>
!filter = tensor<4x3x3x4xf32>

// The host does not wait for the loads, and their slots lie clear of the launch that they join.
// CHECK-LABEL: @hoisted
// CHECK: %weights = cmd.alloc {offset = 0} : memref<64xi8, "local">
// CHECK: cmd.launch {
// CHECK-NEXT: %in = cmd.alloc {offset = 96}
// CHECK: cmd.copy %out
// CHECK-NEXT: cmd.for i to 2 {
// CHECK-NEXT: cmd.copy %{{.*}} to %weights on load[i] of %layer_1
// CHECK-NOT: cmd.wait host for load
// CHECK: cmd.launch {
// CHECK-NOT: to %weights
// CHECK: cmd.call "conv_real" %in_1[0 : 4x4x4xf32], %weights
func.func @hoisted(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %k = npu.constant dense<0.5> : tensor<4x1x1x4xf32>
  %a = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 128>} : !image loc("a")
  %y = npu.conv %a, %k, %b {npu.engine = "matrix", npu.offsets = array<i64: 512>, npu.tile = array<i64: 4, 4, 4>, npu.cores = array<i64: 2, 1>, npu.prefetch = "weights"} : !image loc("y")
  return %y : !image
}

// No launch comes before it.
// CHECK-LABEL: @first
// CHECK: cmd.launch {
// CHECK: cmd.copy %{{.*}} to %weights on load[0]
func.func @first(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %k = npu.constant dense<0.5> : tensor<4x1x1x4xf32>
  %y = npu.conv %x, %k, %b {npu.engine = "matrix", npu.offsets = array<i64: 512>, npu.tile = array<i64: 8, 4, 4>, npu.prefetch = "weights"} : !image loc("y")
  return %y : !image
}

// CHECK-LABEL: @not_marked
// CHECK: cmd.launch {
// CHECK: cmd.launch {
// CHECK: cmd.copy %{{.*}} to %weights on load[0]
func.func @not_marked(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %k = npu.constant dense<0.5> : tensor<4x1x1x4xf32>
  %a = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 128>} : !image loc("a")
  %y = npu.conv %a, %k, %b {npu.engine = "matrix", npu.offsets = array<i64: 512>, npu.tile = array<i64: 8, 4, 4>} : !image loc("y")
  return %y : !image
}

// Only the bias is a constant.
// CHECK-LABEL: @computed_weights
// CHECK: cmd.copy %{{.*}} to %weights on load[0]
// CHECK: cmd.launch {
// CHECK: cmd.copy %w to
func.func @computed_weights(%x: !image {npu.name = "x"}, %w: !filter {npu.name = "w"}) -> !image attributes {npu.target = "ascend310", npu.arena = array<i64: 4096, 4096>, npu.offsets = array<i64: 0, 2048>} {
  %b = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %a = npu.unary %x {function = "tanh", npu.engine = "vector", npu.offsets = array<i64: 1024>, npu.tile = array<i64: 1, 1, 128>} : !image loc("a")
  %y = npu.conv %a, %w, %b {padding = [1, 1, 1, 1], npu.engine = "matrix", npu.offsets = array<i64: 512>, npu.tile = array<i64: 8, 4, 4>, npu.prefetch = "weights"} : !image loc("y")
  return %y : !image
}
