// RUN: npu-opt %s --cse --check-numerics | filecheck %s

// CHECK-LABEL: @same
// CHECK-NEXT: %a = tf.Tanh %x {{.*}} loc("first")
// CHECK-NEXT: tf.Mul %a, %a
func.func @same(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = tf.Tanh %x : tensor<4xf32> loc("first")
  %b = tf.Tanh %x : tensor<4xf32> loc("second")
  %c = tf.Mul %a, %b : tensor<4xf32>
  return %c : tensor<4xf32>
}

// CHECK-LABEL: @other_fields
// CHECK-COUNT-2: tf.Softmax
func.func @other_fields(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %a = tf.Softmax %x {axes = [0]} : tensor<2x2xf32>
  %b = tf.Softmax %x {axes = [1]} : tensor<2x2xf32>
  %c = tf.Mul %a, %b : tensor<2x2xf32>
  return %c : tensor<2x2xf32>
}

// CHECK-LABEL: @zeros_of_two_signs
// CHECK-COUNT-2: tf.Const
func.func @zeros_of_two_signs() -> (tensor<f32>, tensor<f32>) {
  %a = tf.Const dense<0.0> : tensor<f32>
  %b = tf.Const dense<-0.0> : tensor<f32>
  return %a, %b : tensor<f32>, tensor<f32>
}
