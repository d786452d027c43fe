// RUN: npu-opt %s --drop-dead-channels=multiple=1 --check-numerics | filecheck %s
// RUN: npu-opt %s --drop-dead-channels=multiple=2 --check-numerics | filecheck %s --check-prefix PAIRS

!one = tensor<1x2x2x1x!quant.uniform<i8:f32, 1.0:-3>>
!three = tensor<1x2x2x3x!quant.uniform<i8:f32, 1.0:-3>>
!spread = tensor<3x1x1x1x!quant.uniform<i8:f32:0, {0.5, 0.25, 0.125}>>
!merge = tensor<1x1x1x3x!quant.uniform<i8:f32, 0.5>>
!tall = tensor<1x3x2x1x!quant.uniform<i8:f32, 1.0:-3>>

// The second channel is always 10 steps, which the bias takes over. Nothing reads the third.
// CHECK-LABEL: @constant_and_unread
// CHECK: npu.conv %x, {{.*}} : tensor<1x2x2x1x
// CHECK: dense<[57]> : tensor<1xi32>
// PAIRS-LABEL: @constant_and_unread
// PAIRS: npu.conv %x, {{.*}} : tensor<1x2x2x2x
func.func @constant_and_unread(%x: !one) -> !one {
  %w = npu.constant dense<[2, 0, 3]> : !spread
  %b = npu.constant dense<[1, 20, 1]> : tensor<3xi32>
  %v = npu.constant dense<[1, 5, 0]> : !merge
  %c = npu.constant dense<7> : tensor<1xi32>
  %h = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<3xi32>, shift = dense<0> : tensor<3xi8>} : !three
  %y = npu.conv %h, %v, %c {multiplier = dense<1073741824> : tensor<1xi32>, shift = dense<0> : tensor<1xi8>} : !one
  return %y : !one
}

// CHECK-LABEL: @through_an_add
// CHECK: npu.binary {{.*}} : tensor<1x2x2x2x
// CHECK: dense<[107]> : tensor<1xi32>
func.func @through_an_add(%x: !one) -> !one {
  %w = npu.constant dense<[2, 0, 3]> : !spread
  %b = npu.constant dense<[1, 20, 1]> : tensor<3xi32>
  %v = npu.constant dense<[1, 5, 1]> : !merge
  %c = npu.constant dense<7> : tensor<1xi32>
  %h = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<3xi32>, shift = dense<0> : tensor<3xi8>} : !three
  %m = npu.binary %h, %h {function = "add", alignment = [20, 1073741824, 0, 1073741824, 0, 1073741824, -18]} : !three
  %y = npu.conv %m, %v, %c {multiplier = dense<1073741824> : tensor<1xi32>, shift = dense<0> : tensor<1xi8>} : !one
  return %y : !one
}

// Padding spoils the constant 10, but not the constant 0.
// CHECK-LABEL: @padded
// CHECK: npu.conv %x, {{.*}} : tensor<1x2x2x2x
func.func @padded(%x: !one) -> !tall {
  %w = npu.constant dense<[2, 0, 0]> : !spread
  %b = npu.constant dense<[1, 20, 0]> : tensor<3xi32>
  %v = npu.constant dense<[1, 5, 1]> : !merge
  %c = npu.constant dense<7> : tensor<1xi32>
  %h = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<3xi32>, shift = dense<0> : tensor<3xi8>} : !three
  %y = npu.conv %h, %v, %c {padding = [1, 0, 0, 0], multiplier = dense<1073741824> : tensor<1xi32>, shift = dense<0> : tensor<1xi8>} : !tall
  return %y : !tall
}

// CHECK-LABEL: @output
// CHECK: npu.conv %x, %w, %b
// CHECK-NEXT: npu.conv %h, %v, %c
func.func @output(%x: !one) -> (!one, !three) {
  %w = npu.constant dense<[2, 0, 3]> : !spread
  %b = npu.constant dense<[1, 20, 1]> : tensor<3xi32>
  %v = npu.constant dense<[1, 5, 0]> : !merge
  %c = npu.constant dense<7> : tensor<1xi32>
  %h = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<3xi32>, shift = dense<0> : tensor<3xi8>} : !three
  %y = npu.conv %h, %v, %c {multiplier = dense<1073741824> : tensor<1xi32>, shift = dense<0> : tensor<1xi8>} : !one
  return %y, %h : !one, !three
}

// CHECK-LABEL: @bias_would_wrap
// CHECK: npu.conv %x, %w, %b
func.func @bias_would_wrap(%x: !one) -> !one {
  %w = npu.constant dense<[2, 0, 3]> : !spread
  %b = npu.constant dense<[1, 20, 1]> : tensor<3xi32>
  %v = npu.constant dense<[1, 5, 1]> : !merge
  %c = npu.constant dense<2147483600> : tensor<1xi32>
  %h = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<3xi32>, shift = dense<0> : tensor<3xi8>} : !three
  %y = npu.conv %h, %v, %c {multiplier = dense<1073741824> : tensor<1xi32>, shift = dense<0> : tensor<1xi8>} : !one
  return %y : !one
}

// CHECK-LABEL: @floats
// CHECK: npu.conv %x, %w, %b
func.func @floats(%x: tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[1.0, 0.0]> : tensor<2x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<2xf32>
  %v = npu.constant dense<1.0> : tensor<1x1x1x2xf32>
  %c = npu.constant dense<0.0> : tensor<1xf32>
  %h = npu.conv %x, %w, %b : tensor<1x1x1x2xf32>
  %y = npu.conv %h, %v, %c : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}
