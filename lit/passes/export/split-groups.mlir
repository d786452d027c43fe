// RUN: npu-opt %s --split-groups --check-numerics | filecheck %s

// CHECK-LABEL: @floats(
// CHECK-COUNT-2: npu.conv {{.*}} : tensor<1x3x1x1xf32>
// CHECK-NEXT: npu.concat
func.func @floats(%x: tensor<1x3x1x4xf32>, %b: tensor<2xf32>) -> tensor<1x3x1x2xf32> {
  %w = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<2x1x1x2xf32>
  %y = npu.conv %x, %w, %b : tensor<1x3x1x2xf32>
  return %y : tensor<1x3x1x2xf32>
}

// CHECK-LABEL: @integers(
// CHECK: npu.conv {{.*}}shift = dense<[0]>
// CHECK: npu.conv {{.*}}shift = dense<[-1]>
// CHECK-NEXT: npu.concat
func.func @integers(%x: tensor<1x3x1x4x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x3x1x2x!quant.uniform<i8:f32, 0.5>> {
  %w = npu.constant dense<[1, 2, 3, 4]> : tensor<2x1x1x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
  %b = npu.constant dense<[5, -5]> : tensor<2xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<[1073741824, 1073741824]> : tensor<2xi32>, shift = dense<[0, -1]> : tensor<2xi8>} : tensor<1x3x1x2x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x3x1x2x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @depthwise(
// CHECK-NEXT: npu.constant
// CHECK-NEXT: npu.conv %x
// CHECK-NEXT: return
func.func @depthwise(%x: tensor<1x3x1x2xf32>, %b: tensor<4xf32>) -> tensor<1x3x1x4xf32> {
  %w = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4x1x1x1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x3x1x4xf32>
  return %y : tensor<1x3x1x4xf32>
}

// CHECK-LABEL: @computed_weights(
// CHECK-NEXT: npu.conv %
// CHECK-NEXT: return
func.func @computed_weights(%x: tensor<1x3x1x4xf32>, %w: tensor<2x1x1x2xf32>, %b: tensor<2xf32>) -> tensor<1x3x1x2xf32> {
  %y = npu.conv %x, %w, %b : tensor<1x3x1x2xf32>
  return %y : tensor<1x3x1x2xf32>
}
