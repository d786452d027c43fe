// RUN: npu-opt %s --tie-tables --fold-batch-norm --check-numerics | filecheck %s

// The gain stays out of the weights.
// CHECK-LABEL: @tied
// CHECK-NEXT: %[[W:.*]] = tf.Const
// CHECK: tf.GatherV2 %[[W]], %i {axis = 1}
// CHECK: tf.Mul
// CHECK: tf.MatMul %{{.*}}, %[[W]]
func.func @tied(%i: tensor<1xi32>) -> tensor<1x3xf32> {
  %t = tf.Const dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %w = tf.Const dense<[[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]]> : tensor<2x3xf32>
  %g = tf.Const dense<[2.0, 3.0]> : tensor<2xf32>
  %e = tf.GatherV2 %t, %i {axis = 0} : tensor<1x2xf32>
  %x = tf.Mul %e, %g : tensor<1x2xf32>
  %y = tf.MatMul %x, %w : tensor<1x3xf32>
  return %y : tensor<1x3xf32>
}

// CHECK-LABEL: @other_weights
// CHECK: tf.GatherV2 %t, %i {axis = 0}
func.func @other_weights(%i: tensor<1xi32>) -> tensor<1x3xf32> {
  %t = tf.Const dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %w = tf.Const dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %e = tf.GatherV2 %t, %i {axis = 0} : tensor<1x2xf32>
  %y = tf.MatMul %e, %w : tensor<1x3xf32>
  return %y : tensor<1x3xf32>
}
