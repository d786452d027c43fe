// RUN: npu-opt %s --expand-for-ascend --check-numerics | filecheck %s

// CHECK-LABEL: @swish(
// CHECK-NEXT: tf.Sigmoid %x
// CHECK-NEXT: tf.Mul {{.*}} loc("act")
func.func @swish(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tf.Swish %x : tensor<4xf32> loc("act")
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @layer_norm(
// CHECK-NOT: tf.Square
// CHECK: tf.Sqrt
// CHECK-NEXT: tf.RealDiv
func.func @layer_norm(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = tf.LayerNorm %x {axes = [1], epsilon = 0.01} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @softmax_of_columns(
// CHECK: tf.Transpose
// CHECK-NEXT: tf.Softmax {{.*}} {axes = [1]}
// CHECK-NEXT: tf.Transpose
func.func @softmax_of_columns(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = tf.Softmax %x {axes = [0]} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @softmax_of_rows(
// CHECK-NEXT: tf.Softmax %
// CHECK-NEXT: return
func.func @softmax_of_rows(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = tf.Softmax %x {axes = [1]} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @plain_elu(
// CHECK-NEXT: tf.Elu %
// CHECK-NEXT: return
func.func @plain_elu(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tf.Elu %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
