// RUN: npu-opt %s -p 'roll-rows{target=portable},plan-memory{target=portable}' --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'roll-rows{target=portable ram-limit=100000}' | filecheck %s --check-prefix FITS

!wide = tensor<1x32x32x8xf32>

// The marks are the chain, the period, the lead and the ring.
// CHECK-LABEL: @widen_then_pool
// CHECK: npu.conv {{.*}}npu.rolling = array<i64: 0, 1, 1, 3>
// CHECK-NEXT: npu.pool {{.*}} npu.rolling = array<i64: 0, 2, 0, 0>
// FITS-NOT: npu.rolling
func.func @widen_then_pool(%x: tensor<1x32x32x1xf32>) -> tensor<1x15x3x8xf32> {
  %w = npu.constant dense<1.0> : tensor<8x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %c = npu.conv %x, %w, %b : !wide
  %y = npu.pool %c {function = "max", ksize = [3, 3], strides = [2, 10]} : tensor<1x15x3x8xf32>
  return %y : tensor<1x15x3x8xf32>
}

// CHECK-LABEL: @needs_every_row
// CHECK-NOT: npu.rolling
func.func @needs_every_row(%x: !wide) -> !wide {
  %y = npu.softmax %x {axes = [1]} : !wide
  return %y : !wide
}

// The caller needs the whole of it.
// CHECK-LABEL: @is_also_an_output
// CHECK-NOT: npu.rolling = array<i64: {{[0-9]+, [0-9]+, -?[0-9]+, [1-9]}}
func.func @is_also_an_output(%x: tensor<1x32x32x1xf32>) -> (!wide, tensor<1x15x3x8xf32>) {
  %w = npu.constant dense<1.0> : tensor<8x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %c = npu.conv %x, %w, %b : !wide
  %y = npu.pool %c {function = "max", ksize = [3, 3], strides = [2, 10]} : tensor<1x15x3x8xf32>
  return %c, %y : !wide, tensor<1x15x3x8xf32>
}

// A dilated window keeps all the rows that it spans.
// CHECK-LABEL: @dilated_window
// CHECK: npu.conv %x, {{.*}}npu.rolling = array<i64: 0, 1, {{[0-9]+}}, 5>
// CHECK-NEXT: npu.conv %c, {{.*}}npu.rolling
func.func @dilated_window(%x: tensor<1x32x32x1xf32>) -> tensor<1x32x32x1xf32> {
  %w = npu.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]> : tensor<8x1x1x1xf32>
  %v = npu.constant dense<0.5> : tensor<1x3x1x8xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %o = npu.constant dense<0.0> : tensor<1xf32>
  %c = npu.conv %x, %w, %b : !wide
  %y = npu.conv %c, %v, %o {dilations = [2, 1], padding = [2, 2, 0, 0]} : tensor<1x32x32x1xf32>
  return %y : tensor<1x32x32x1xf32>
}
