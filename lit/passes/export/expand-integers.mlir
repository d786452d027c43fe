// RUN: npu-opt %s --expand-integers --check-numerics | filecheck %s

// CHECK-LABEL: @narrow(
// CHECK-NEXT: npu.convert %x : tensor<4xi32>
// CHECK: "mul"
// CHECK-NEXT: "max"
// CHECK-NEXT: npu.convert {{.*}} : tensor<4xi8>
func.func @narrow(%x: tensor<4xi8>) -> tensor<4xi8> {
  %y = npu.unary %x {function = "abs"} : tensor<4xi8>
  return %y : tensor<4xi8>
}

// CHECK-LABEL: @divisor_may_be_zero(
// CHECK: npu.binary %z, {{.*}}"equal"
// CHECK: "div"
// CHECK-NOT: floor_mod
func.func @divisor_may_be_zero(%x: tensor<4xi32>, %z: tensor<4xi32>) -> tensor<4xi32> {
  %y = npu.binary %x, %z {function = "floor_mod"} : tensor<4xi32>
  return %y : tensor<4xi32>
}

// CHECK-LABEL: @argmax(
// CHECK-NOT: npu.reduce
// CHECK: "not_equal"
// CHECK-NOT: npu.reduce
func.func @argmax(%x: tensor<5xi32>) -> tensor<1xi32> {
  %y = npu.reduce %x {axes = [0], function = "argmax"} : tensor<1xi32>
  return %y : tensor<1xi32>
}

// CHECK-LABEL: @constant_divisor(
// CHECK-NEXT: npu.constant
// CHECK-NEXT: npu.binary %x, %c
// CHECK-NEXT: return
func.func @constant_divisor(%x: tensor<4xi32>) -> tensor<4xi32> {
  %c = npu.constant dense<[3]> : tensor<1xi32>
  %y = npu.binary %x, %c {function = "div"} : tensor<4xi32>
  return %y : tensor<4xi32>
}

// CHECK-LABEL: @floats(
// CHECK-NEXT: npu.unary %
// CHECK-NEXT: return
func.func @floats(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.unary %x {function = "abs"} : tensor<4xf32>
  return %y : tensor<4xf32>
}
