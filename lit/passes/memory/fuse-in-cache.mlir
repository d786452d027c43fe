// RUN: npu-opt %s -p 'fuse-in-cache{cache=10000}' --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'fuse-in-cache' | filecheck %s --check-prefix FITS
// RUN: npu-opt %s -p 'fuse-in-cache{cache=2000}' | filecheck %s --check-prefix FITS

!thin = tensor<1x32x32x1xf32>
!wide = tensor<1x32x32x8xf32>

// The marks are the chain, the period, the lead, the ring and the rows of a turn.
// CHECK-LABEL: @widen_then_pool
// CHECK: npu.conv {{.*}}npu.rolling = array<i64: 0, 1, 1, 9, 8>
// CHECK-NEXT: npu.pool {{.*}} npu.rolling = array<i64: 0, 1, 0, 0, 4>
// FITS-NOT: npu.rolling
func.func @widen_then_pool(%x: !thin) -> tensor<1x15x3x8xf32> {
  %w = npu.constant dense<1.0> : tensor<8x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %c = npu.conv %x, %w, %b : !wide
  %y = npu.pool %c {function = "max", ksize = [3, 3], strides = [2, 10]} : tensor<1x15x3x8xf32>
  return %y : tensor<1x15x3x8xf32>
}

// The ring holds a whole turn, although the consumer skips half of its rows.
// CHECK-LABEL: @skips_rows
// CHECK: npu.conv {{.*}}npu.rolling = array<i64: 0, 1, -1, 8, 8>
func.func @skips_rows(%x: !thin) -> tensor<1x16x16x8xf32> {
  %w = npu.constant dense<1.0> : tensor<8x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %c = npu.conv %x, %w, %b : !wide
  %y = npu.pool %c {function = "max", ksize = [1, 1], strides = [2, 2]} : tensor<1x16x16x8xf32>
  return %y : tensor<1x16x16x8xf32>
}

// CHECK-LABEL: @is_also_an_output
// CHECK-NOT: npu.rolling
func.func @is_also_an_output(%x: !thin) -> (!wide, tensor<1x15x3x8xf32>) {
  %w = npu.constant dense<1.0> : tensor<8x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %c = npu.conv %x, %w, %b : !wide
  %y = npu.pool %c {function = "max", ksize = [3, 3], strides = [2, 10]} : tensor<1x15x3x8xf32>
  return %c, %y : !wide, tensor<1x15x3x8xf32>
}

// CHECK-LABEL: @needs_every_row
// CHECK-NOT: npu.rolling
func.func @needs_every_row(%x: !thin) -> !wide {
  %w = npu.constant dense<1.0> : tensor<8x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %c = npu.conv %x, %w, %b : !wide
  %y = npu.softmax %c {axes = [1]} : !wide
  return %y : !wide
}
