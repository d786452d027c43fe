// RUN: npu-opt %s %close -p 'remember,fold-normalization{config=%S/../Inputs/nv12.cfg},require-close{db=100}' | filecheck %s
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

// The model's own scaling counts too. Here it evens the steps out.
// CHECK-LABEL: @even_already
// CHECK: tf.Conv2D %n, %w
// ALIKE-LABEL: @even_already
// ALIKE: tf.Mul %n
func.func @even_already(%x: !image) -> !result {
  %w = tf.Const dense<[[[[4.0], [5.0], [6.0]]]]> : tensor<1x1x3x1xf32>
  %gain = tf.Const dense<[2.0, 1.0, 1.0]> : tensor<3xf32>
  %n = tf.Mul %x, %gain : !image
  %y = tf.Conv2D %n, %w : !result
  return %y : !result
}

// CHECK-LABEL: @image_read_twice
// CHECK: tf.Conv2D %x, %w
func.func @image_read_twice(%x: !image) -> (!result, !image) {
  %w = tf.Const dense<[[[[4.0], [5.0], [6.0]]]]> : tensor<1x1x3x1xf32>
  %y = tf.Conv2D %x, %w : !result
  return %y, %x : !result, !image
}

// CHECK-LABEL: @channels_first
// CHECK: tf.Mul %t
// CHECK-NEXT: tf.Const dense<{{.*}}[2.0], [5.0], [6.0]
func.func @channels_first(%x: tensor<1x3x6x8xf32>) -> !result {
  %w = tf.Const dense<[[[[4.0], [5.0], [6.0]]]]> : tensor<1x1x3x1xf32>
  %t = tf.Transpose %x {perm = [0, 2, 3, 1]} : !image
  %y = tf.Conv2D %t, %w : !result
  return %y : !result
}
