// RUN: npu-opt %s -p 'plan-memory{%small},assign-engines{%small},schedule,fuse-tile-loops,plan-memory{%small}' --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'plan-memory{%small},assign-engines{%small},schedule,fuse-tile-loops{ram-limit=5000}' | filecheck %s --check-prefix LIMIT
// RUN: npu-opt %s -p 'plan-memory{%small},assign-engines{%small},schedule,fuse-tile-loops,plan-memory{%small},schedule,check-schedule' | filecheck %s --check-prefix AGAIN
// RUN: not npu-opt %s -p 'plan-memory{%small},fuse-tile-loops' 2>&1 | filecheck %s --check-prefix EARLY

// LIMIT-NOT: npu.group
// LIMIT: @needed_outside
// AGAIN-NOT: npu.group
// EARLY: the function has no schedule
!image = tensor<1x16x8x4xf32>
!wide = tensor<1x16x8x16xf32>

// The wide tensor fits no on-chip memory whole. In bands it needs no main memory either.
// CHECK-LABEL: @bottleneck
// CHECK-SAME: npu.arena = array<i64: 4096, 4096>
// CHECK: npu.conv {{.*}}npu.engine = "matrix", npu.group = array<i64: 0>}
// CHECK-NEXT: npu.pool {{.*}}npu.group = array<i64: 0>}
// CHECK-NEXT: npu.conv {{.*}}npu.group = array<i64: 0>, npu.tile = array<i64: {{[0-9]}}, 8, 4>
func.func @bottleneck(%x: !image) -> !image {
  %up = npu.constant dense<0.25> : tensor<16x1x1x4xf32>
  %down = npu.constant dense<0.125> : tensor<4x1x1x16xf32>
  %b16 = npu.constant dense<1.0> : tensor<16xf32>
  %b4 = npu.constant dense<1.0> : tensor<4xf32>
  %a = npu.conv %x, %up, %b16 : !wide
  %p = npu.pool %a {function = "max", ksize = [1, 3], padding = [0, 0, 1, 1]} : !wide
  %y = npu.conv %p, %down, %b4, %x : !image
  return %y : !image
}

// CHECK-LABEL: @needed_outside
// CHECK-NOT: npu.group
func.func @needed_outside(%x: !image) -> (!image, !wide) {
  %up = npu.constant dense<0.25> : tensor<16x1x1x4xf32>
  %down = npu.constant dense<0.125> : tensor<4x1x1x16xf32>
  %b16 = npu.constant dense<1.0> : tensor<16xf32>
  %b4 = npu.constant dense<1.0> : tensor<4xf32>
  %a = npu.conv %x, %up, %b16 : !wide
  %y = npu.conv %a, %down, %b4 : !image
  return %y, %a : !image, !wide
}

// A group holds all its weights at once.
// CHECK-LABEL: @large_weights
// CHECK-NOT: npu.group
func.func @large_weights(%x: tensor<1x1x1x32xf32>) -> tensor<1x1x1x32xf32> {
  %w = npu.constant dense<0.25> : tensor<32x1x1x32xf32>
  %b = npu.constant dense<1.0> : tensor<32xf32>
  %a = npu.conv %x, %w, %b : tensor<1x1x1x32xf32>
  %y = npu.conv %a, %w, %b : tensor<1x1x1x32xf32>
  return %y : tensor<1x1x1x32xf32>
}

// Every row of the result reads all of the wide tensor.
// CHECK-LABEL: @not_by_rows
// CHECK-NOT: npu.group
func.func @not_by_rows(%x: !image) -> tensor<1x8x16x16xf32> {
  %up = npu.constant dense<0.25> : tensor<16x1x1x4xf32>
  %down = npu.constant dense<0.125> : tensor<4x1x1x16xf32>
  %b16 = npu.constant dense<1.0> : tensor<16xf32>
  %b4 = npu.constant dense<1.0> : tensor<4xf32>
  %a = npu.conv %x, %up, %b16 : !wide
  %y = npu.transpose %a {perm = [0, 2, 1, 3]} : tensor<1x8x16x16xf32>
  return %y : tensor<1x8x16x16xf32>
}

// Small layers are started as one.
// CHECK-LABEL: @small
// CHECK-COUNT-3: npu.group = array<i64: 0>
func.func @small(%x: tensor<8xf32>) -> tensor<8xf32> {
  %a = npu.unary %x {function = "tanh"} : tensor<8xf32>
  %b = npu.unary %a {function = "exp"} : tensor<8xf32>
  %y = npu.binary %a, %b {function = "mul"} : tensor<8xf32>
  return %y : tensor<8xf32>
}
