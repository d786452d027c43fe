// RUN: npu-opt %s --broadcast-prelu --check-numerics | filecheck %s

// CHECK-LABEL: @wider_slope(
// CHECK-NEXT: [[X:%\w+]] = npu.broadcast %x
// CHECK-NEXT: npu.binary [[X]], %s
func.func @wider_slope(%x: tensor<4xf32>, %s: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = npu.binary %x, %s {function = "prelu"} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @narrower_slope(
// CHECK-NEXT: npu.binary %
// CHECK-NEXT: return
func.func @narrower_slope(%x: tensor<3x4xf32>, %s: tensor<4xf32>) -> tensor<3x4xf32> {
  %y = npu.binary %x, %s {function = "prelu"} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @product(
// CHECK-NEXT: npu.binary %
// CHECK-NEXT: return
func.func @product(%x: tensor<4xf32>, %s: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = npu.binary %x, %s {function = "mul"} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}
