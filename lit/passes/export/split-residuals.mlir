// RUN: npu-opt %s --split-residuals --check-numerics | filecheck %s

// CHECK-LABEL: @floats(
// CHECK-NEXT: [[C:%\w+]] = npu.conv %x, %w, %b : {{.*}} loc("conv")
// CHECK-NEXT: npu.binary [[C]], %x {clamp = [0.0, inf], function = "add"} {{.*}} loc("add")
func.func @floats(%x: tensor<1x1x1x1xf32>, %w: tensor<1x1x1x1xf32>, %b: tensor<1xf32>) -> tensor<1x1x1x1xf32> {
  %y = npu.conv %x, %w, %b, %x {clamp = [0.0, inf]} : tensor<1x1x1x1xf32> loc(fused["conv", "add"])
  return %y : tensor<1x1x1x1xf32>
}

// The product is rounded to its own type first.
// CHECK-LABEL: @integers(
// CHECK: npu.conv {{.*}}xi8>} : {{.*}}0.5:7>>
// CHECK-NEXT: npu.binary {{.*}}alignment = [20,
func.func @integers(%x: tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>> {
  %w = npu.constant dense<[3]> : tensor<1x1x1x1x!quant.uniform<i8:f32, 0.5>>
  %b = npu.constant dense<[5]> : tensor<1xi32>
  %y = npu.conv %x, %w, %b, %x {multiplier = dense<[1073741824]> : tensor<1xi32>, shift = dense<[0]> : tensor<1xi8>, product_scale = 0.5, product_zero_point = 7, alignment = [20, 1073741824, 0, 1073741824, 0, 1073741824, -18]} : tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @no_residual(
// CHECK-NEXT: npu.conv %
// CHECK-NEXT: return
func.func @no_residual(%x: tensor<1x1x1x1xf32>, %w: tensor<1x1x1x1xf32>, %b: tensor<1xf32>) -> tensor<1x1x1x1xf32> {
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}
