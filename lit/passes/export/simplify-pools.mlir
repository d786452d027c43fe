// RUN: npu-opt %s --simplify-pools='same-padding' --check-numerics | filecheck %s
// RUN: npu-opt %s --simplify-pools | filecheck %s --check-prefix ANY

// CHECK-LABEL: @dilated(
// CHECK: npu.pool {{.*}}ksize = [2, 2], strides = [2, 2]}
// CHECK-NOT: dilations
func.func @dilated(%x: tensor<1x4x4x2xf32>) -> tensor<1x2x2x2xf32> {
  %y = npu.pool %x {function = "mean", ksize = [2, 2], dilations = [2, 2]} : tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @odd_maximum(
// CHECK-NEXT: npu.pad %x {{.*}}value = -64.0
// CHECK-NEXT: npu.pool {{.*}}strides = [2, 2]}
// ANY-LABEL: @odd_maximum(
// ANY-NEXT: npu.pool %x
func.func @odd_maximum(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.pool %x {function = "max", ksize = [3, 3], strides = [2, 2], padding = [1, 0, 1, 0]} : tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @odd_mean(
// CHECK-NOT: padding
// CHECK-COUNT-4: npu.pool
func.func @odd_mean(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.pool %x {function = "mean", ksize = [3, 3], strides = [2, 2], padding = [1, 0, 1, 0]} : tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @same_padding(
// CHECK-NEXT: npu.pool %
// CHECK-NEXT: return
func.func @same_padding(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.pool %x {function = "max", ksize = [3, 3], padding = [1, 1, 1, 1]} : tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
}
