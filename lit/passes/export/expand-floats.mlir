// RUN: npu-opt %s --expand-floats --check-numerics | filecheck %s

// CHECK-LABEL: @quotient(
// CHECK-NEXT: npu.unary %z {function = "reciprocal"}
// CHECK-NEXT: "mul"
func.func @quotient(%x: tensor<4xf32>, %z: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.binary %x, %z {function = "div"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @softmax(
// CHECK: "max"
// CHECK: "exp"
// CHECK-NEXT: "sum"
// CHECK-NEXT: "reciprocal"
func.func @softmax(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = npu.softmax %x {axes = [1], beta = 2.0} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @layer_norm(
// CHECK-NOT: "mean"
// CHECK: "rsqrt"
func.func @layer_norm(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = npu.normalize %x {axes = [1], epsilon = 0.01} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @whole_power(
// CHECK-COUNT-2: "mul"
// CHECK-NEXT: "reciprocal"
func.func @whole_power(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = npu.constant dense<[-3.0]> : tensor<1xf32>
  %y = npu.binary %x, %c {function = "pow"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @any_power(
// CHECK-NEXT: [[A:%\w+]] = npu.unary %x {function = "abs"}
// CHECK-NEXT: npu.binary [[A]], %z {function = "pow"}
func.func @any_power(%x: tensor<4xf32>, %z: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.binary %x, %z {function = "pow"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @truth(
// CHECK: "not_equal"
func.func @truth(%x: tensor<4xf32>) -> tensor<4xi1> {
  %y = npu.convert %x : tensor<4xi1>
  return %y : tensor<4xi1>
}

// CHECK-LABEL: @tanh(
// CHECK-NEXT: npu.unary %
// CHECK-NEXT: return
func.func @tanh(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.unary %x {function = "tanh"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @integers(
// CHECK-NEXT: npu.binary %
// CHECK-NEXT: return
func.func @integers(%x: tensor<4xi32>, %z: tensor<4xi32>) -> tensor<4xi32> {
  %y = npu.binary %x, %z {function = "div"} : tensor<4xi32>
  return %y : tensor<4xi32>
}
