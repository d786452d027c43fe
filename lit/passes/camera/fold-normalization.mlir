// RUN: npu-opt %s -p 'fold-normalization{config=%S/../Inputs/nv12.cfg}' | filecheck %s
// RUN: npu-opt %s -p 'fold-normalization{input-source=pyramid}' | filecheck %s --check-prefix ALIKE

// ALIKE-NOT: tf.Mul

!image = tensor<1x6x8x3xf32>
!result = tensor<1x6x8x1xf32>

// CHECK-LABEL: @folded
// CHECK-NEXT: tf.Const dense<[2.0, 1.0, 1.0]>
// CHECK-NEXT: tf.Mul %x
// CHECK-NEXT: tf.Const dense<{{.*}}[2.0], [5.0], [6.0]
// CHECK-NEXT: tf.Conv2D
func.func @folded(%x: !image) -> !result {
  %w = tf.Const dense<[[[[4.0], [5.0], [6.0]]]]> : tensor<1x1x3x1xf32>
  %y = tf.Conv2D %x, %w : !result
  return %y : !result
}

// CHECK-LABEL: @not_the_first_layer
// CHECK-NOT: tf.Mul
func.func @not_the_first_layer(%x: !image) -> !result {
  %w = tf.Const dense<[[[[4.0], [5.0], [6.0]]]]> : tensor<1x1x3x1xf32>
  %t = tf.Tanh %x : !image
  %y = tf.Conv2D %t, %w : !result
  return %y : !result
}
