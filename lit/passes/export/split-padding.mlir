// RUN: npu-opt %s --split-padding --check-numerics | filecheck %s

// CHECK-LABEL: @explicit(
// CHECK-NEXT: tf.PadV2 %x {before = [0, 1, 1, 0], after = [0, 0, 0, 0]}
// CHECK-NEXT: tf.Conv2D {{.*}} {strides = [2, 2]}
func.func @explicit(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %y = tf.Conv2D %x, %w {strides = [2, 2], padding = [1, 0, 1, 0]} : tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @same(
// CHECK-NEXT: tf.Conv2D %
// CHECK-NEXT: return
func.func @same(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x2xf32>) -> tensor<1x4x4x2xf32> {
  %y = tf.Conv2D %x, %w {padding = [1, 1, 1, 1]} : tensor<1x4x4x2xf32>
  return %y : tensor<1x4x4x2xf32>
}
