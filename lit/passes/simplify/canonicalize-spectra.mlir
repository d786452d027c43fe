// RUN: npu-opt %s --canonicalize --check-numerics | filecheck %s

// CHECK-LABEL: @magnitudes
// CHECK-NEXT: tf.RFFT %x {{.*}}form = "magnitude"
// CHECK-NEXT: return
func.func @magnitudes(%x: tensor<1x6xf32>) -> tensor<1x3x3xf32> {
  %s = tf.RFFT %x {window = dense<1.0> : tensor<4xf32>, length = 4} : tensor<1x3x6xf32>
  %re = tf.StridedSlice %s {begin = [0, 0, 0], strides = [1, 1, 2]} : tensor<1x3x3xf32>
  %im = tf.StridedSlice %s {begin = [0, 0, 1], strides = [1, 1, 2]} : tensor<1x3x3xf32>
  %a = tf.Square %re : tensor<1x3x3xf32>
  %b = tf.Square %im : tensor<1x3x3xf32>
  %p = tf.AddV2 %a, %b : tensor<1x3x3xf32>
  %y = tf.Sqrt %p : tensor<1x3x3xf32>
  return %y : tensor<1x3x3xf32>
}

// CHECK-LABEL: @parts_of_other_bins
// CHECK-NOT: form
// CHECK: tf.Sum
func.func @parts_of_other_bins(%x: tensor<1x6xf32>) -> tensor<3x1x3xf32> {
  %s = tf.RFFT %x {window = dense<1.0> : tensor<4xf32>, length = 4} : tensor<1x3x6xf32>
  %r = tf.Reshape %s : tensor<3x2x3xf32>
  %q = tf.Square %r : tensor<3x2x3xf32>
  %y = tf.Sum %q {axes = [1]} : tensor<3x1x3xf32>
  return %y : tensor<3x1x3xf32>
}
