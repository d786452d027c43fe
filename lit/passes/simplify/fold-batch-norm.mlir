// RUN: npu-opt %s --fold-batch-norm --check-numerics | filecheck %s

!image = tensor<1x2x2x2xf32>
!pair = tensor<2xf32>

// CHECK-LABEL: @fused
// CHECK-NEXT: %[[W:.*]] = tf.Const dense<{{.*}}[1.0, 6.0], [3.0, 12.0]
// CHECK-NEXT: %[[B:.*]] = tf.Const dense<[0.0, -2.0]>
// CHECK-NEXT: tf.Conv2D %x, %[[W]], %[[B]] {{.*}}"conv"{{.*}}"bn"
// CHECK-NEXT: return
func.func @fused(%x: !image) -> !image {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x1x2x2xf32>
  %scale = tf.Const dense<[2.0, 6.0]> : !pair
  %one = tf.Const dense<1.0> : !pair
  %variance = tf.Const dense<3.0> : !pair
  %c = tf.Conv2D %x, %w : !image loc("conv")
  %y = tf.FusedBatchNormV3 %c, %scale, %one, %one, %variance {epsilon = 1.0} : !image loc("bn")
  return %y : !image
}

// CHECK-LABEL: @through_concat
// CHECK-NOT: tf.Mul
// CHECK: tf.Const dense<{{.*}}[1.0, 2.0], [1.0, 2.0]
// CHECK: tf.Const dense<{{.*}}[3.0, 4.0], [3.0, 4.0]
// CHECK: tf.ConcatV2
// CHECK-NEXT: return
func.func @through_concat(%x: tensor<1x2xf32>, %y: tensor<1x2xf32>) -> tensor<1x4xf32> {
  %w = tf.Const dense<1.0> : tensor<2x2xf32>
  %scale = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %a = tf.MatMul %x, %w : tensor<1x2xf32>
  %b = tf.MatMul %y, %w : tensor<1x2xf32>
  %c = tf.ConcatV2 %a, %b {axis = 1} : tensor<1x4xf32>
  %z = tf.Mul %scale, %c : tensor<1x4xf32>
  return %z : tensor<1x4xf32>
}

// CHECK-LABEL: @second_reader
// CHECK: %c = tf.Conv2D %x, %w :
// CHECK: tf.Mul %c
// CHECK-NEXT: tf.AddV2
func.func @second_reader(%x: !image) -> (!image, !image) {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x1x2x2xf32>
  %s = tf.Const dense<[2.0, 6.0]> : !pair
  %c = tf.Conv2D %x, %w : !image
  %y = tf.FusedBatchNormV3 %c, %s, %s, %s, %s {epsilon = 1.0} : !image
  return %y, %c : !image, !image
}

// CHECK-LABEL: @not_by_channel
// CHECK: tf.Mul
func.func @not_by_channel(%x: !image) -> !image {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x1x2x2xf32>
  %s = tf.Const dense<[2.0, 6.0]> : tensor<2x1xf32>
  %c = tf.Conv2D %x, %w : !image
  %y = tf.Mul %c, %s : !image
  return %y : !image
}

// CHECK-LABEL: @quantized_weights
// CHECK: tf.Conv2D %x, %w :
// CHECK-NEXT: tf.Mul
func.func @quantized_weights(%x: !image) -> !image {
  %stored = tf.Const dense<[1, 2, 3, 4]> : tensor<1x1x2x2x!quant.uniform<i8:f32, 0.5>>
  %w = quant.dcast %stored : tensor<1x1x2x2xf32>
  %s = tf.Const dense<[2.0, 6.0]> : !pair
  %c = tf.Conv2D %x, %w : !image
  %y = tf.Mul %c, %s : !image
  return %y : !image
}

// CHECK-LABEL: @forward
// CHECK-NEXT: tf.Const dense<{{.*}}[0.5, 1.0], [0.75, 1.0]
// CHECK-NEXT: tf.Const dense<[-4.0, -6.0]>
// CHECK-NEXT: tf.Conv2D %x
func.func @forward(%x: !image) -> !image {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x1x2x2xf32>
  %s = tf.Const dense<[2.0, 4.0]> : !pair
  %centred = tf.Sub %x, %s : !image
  %scaled = tf.RealDiv %centred, %s : !image
  %y = tf.Conv2D %scaled, %w : !image
  return %y : !image
}

// The scale folds, but the shift would reach the padding.
// CHECK-LABEL: @forward_into_padding
// CHECK: %centred = tf.Sub
// CHECK-NOT: tf.RealDiv
// CHECK: tf.Conv2D %centred, %{{[0-9]+}} {padding
func.func @forward_into_padding(%x: !image) -> tensor<1x3x2x2xf32> {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x1x2x2xf32>
  %s = tf.Const dense<[2.0, 4.0]> : !pair
  %centred = tf.Sub %x, %s : !image
  %scaled = tf.RealDiv %centred, %s : !image
  %y = tf.Conv2D %scaled, %w {padding = [1, 0, 0, 0]} : tensor<1x3x2x2xf32>
  return %y : tensor<1x3x2x2xf32>
}

// CHECK-LABEL: @leftovers_merge
// CHECK-NEXT: tf.Const dense<[2.0, 4.0]>
// CHECK-NEXT: tf.Mul %x
// CHECK-NEXT: tf.Const dense<[-2.0, -12.0]>
// CHECK-NEXT: tf.AddV2
// CHECK-NEXT: return
func.func @leftovers_merge(%x: !image) -> !image {
  %s = tf.Const dense<[2.0, 4.0]> : !pair
  %a = tf.Sub %x, %s : !image
  %b = tf.Mul %a, %s : !image
  %y = tf.AddV2 %b, %s : !image
  return %y : !image
}

// A pressure and a humidity would leave each other no bits in one tensor.
// CHECK-LABEL: @raw_inputs
// CHECK: tf.Mul
// CHECK: tf.MatMul
func.func @raw_inputs(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %gains = tf.Const dense<[1.0e-5, 10.0]> : tensor<2xf32>
  %standard = tf.Mul %x, %gains : tensor<1x2xf32>
  %weights = tf.Const dense<[1.0, 2.0]> : tensor<2x1xf32>
  %y = tf.MatMul %standard, %weights : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// CHECK-LABEL: @before_a_step
// CHECK: tf.MatMul
// CHECK: tf.Mul
// CHECK-NEXT: tf.Floor
func.func @before_a_step(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %weights = tf.Const dense<[1.0, 2.0]> : tensor<2x1xf32>
  %sums = tf.MatMul %x, %weights : tensor<1x1xf32>
  %tenth = tf.Const dense<0.1> : tensor<f32>
  %scaled = tf.Mul %sums, %tenth : tensor<1x1xf32>
  %y = tf.Floor %scaled : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
