// RUN: npu-opt %s --expand-fft --check-numerics | filecheck %s

// CHECK-LABEL: @frames
// CHECK: tf.Conv2D {{.*}}strides = [1, 2]
// CHECK: tf.Sum
// CHECK: tf.Sqrt
func.func @frames(%x: tensor<1x8xf32>) -> tensor<1x3x3xf32> {
  %y = tf.RFFT %x {window = dense<[0.5, 1.0, 0.5]> : tensor<3xf32>, length = 4, step = 2, form = "magnitude"} : tensor<1x3x3xf32>
  return %y : tensor<1x3x3xf32>
}

// CHECK-LABEL: @one_frame
// CHECK: tf.MatMul
// CHECK-NOT: tf.Sum
func.func @one_frame(%x: tensor<2x4xf32>) -> tensor<2x1x6xf32> {
  %y = tf.RFFT %x {window = dense<1.0> : tensor<4xf32>, length = 4} : tensor<2x1x6xf32>
  return %y : tensor<2x1x6xf32>
}

// CHECK-LABEL: @too_long
// CHECK-NEXT: tf.RFFT
func.func @too_long(%x: tensor<1x4xf32>) -> tensor<1x1x8194xf32> {
  %y = tf.RFFT %x {window = dense<1.0> : tensor<4xf32>, length = 8192} : tensor<1x1x8194xf32>
  return %y : tensor<1x1x8194xf32>
}
