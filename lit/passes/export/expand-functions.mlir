// RUN: npu-opt %s --expand-functions --check-numerics | filecheck %s

// CHECK-LABEL: @npu(
// CHECK: "tanh"
// CHECK: "exp"
// CHECK: npu.convert {{.*}}clamp = [-0.5, 1.0]
func.func @npu(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.unary %x {function = "expm1", clamp = [-0.5, 1.0]} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @tf(
// CHECK: tf.Erf %x
// CHECK: tf.SelectV2 {{.*}} loc("tail")
func.func @tf(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tf.Erfc %x : tensor<4xf32> loc("tail")
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @erf(
// CHECK-NEXT: npu.unary %
// CHECK-NEXT: return
func.func @erf(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.unary %x {function = "erf"} : tensor<4xf32>
  return %y : tensor<4xf32>
}
