// RUN: npu-opt %s --lower-rank --check-numerics | filecheck %s

// CHECK-LABEL: @elementwise(
// CHECK: npu.binary {{.*}} : tensor<12x6xf32>
func.func @elementwise(%x: tensor<2x3x2x3x2xf32>, %z: tensor<3x2xf32>) -> tensor<2x3x2x3x2xf32> {
  %y = npu.binary %x, %z {function = "add"} : tensor<2x3x2x3x2xf32>
  return %y : tensor<2x3x2x3x2xf32>
}

// CHECK-LABEL: @transpose(
// CHECK-COUNT-2: npu.transpose {{.*}} {perm = [0, 2, 1, 3]}
func.func @transpose(%x: tensor<2x3x2x3x2xf32>) -> tensor<2x3x2x2x3xf32> {
  %y = npu.transpose %x {perm = [0, 3, 4, 2, 1]} : tensor<2x3x2x2x3xf32>
  return %y : tensor<2x3x2x2x3xf32>
}

// CHECK-LABEL: @softmax(
// CHECK: npu.softmax {{.*}} {axes = [1]} : tensor<6x2x6xf32>
func.func @softmax(%x: tensor<2x3x2x3x2xf32>) -> tensor<2x3x2x3x2xf32> {
  %y = npu.softmax %x {axes = [2]} : tensor<2x3x2x3x2xf32>
  return %y : tensor<2x3x2x3x2xf32>
}

// CHECK-LABEL: @no_axes_to_merge(
// CHECK-NEXT: npu.binary %
// CHECK-NEXT: return
func.func @no_axes_to_merge(%x: tensor<2x3x2x3x2xf32>, %z: tensor<2x1x2x1x2xf32>) -> tensor<2x3x2x3x2xf32> {
  %y = npu.binary %x, %z {function = "add"} : tensor<2x3x2x3x2xf32>
  return %y : tensor<2x3x2x3x2xf32>
}

// CHECK-LABEL: @four_axes(
// CHECK-NEXT: npu.unary %
// CHECK-NEXT: return
func.func @four_axes(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %y = npu.unary %x {function = "exp"} : tensor<1x4x4x2xf32>
  return %y : tensor<1x4x4x2xf32>
}
