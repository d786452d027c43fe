// RUN: npu-opt %s --legalize-for-ascend --check-numerics | filecheck %s
// RUN: npu-opt %s --legalize-for-ascend='format=pb' --check-numerics | filecheck %s --check-prefix PB

// PB: tf.Erfc
// PB: tf.PadV2

// ONNX lacks erfc, and TensorFlow this padding.
// CHECK-LABEL: @main(
// CHECK-NOT: tf.Erfc
// CHECK-NOT: tf.PadV2
// CHECK: tf.Conv2D {{.*}}padding = [1, 0, 1, 0]
func.func @main(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %e = tf.Erfc %x : tensor<1x4x4x2xf32>
  %y = tf.Conv2D %e, %w {strides = [2, 2], padding = [1, 0, 1, 0]} : tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}
