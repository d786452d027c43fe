// RUN: npu-opt %s --expand-for-tflite --split-input-file | filecheck %s

// CHECK-LABEL: @swish
// CHECK: [[GATE:%\w+]] = tf.Sigmoid [[X:%\w+]]
// CHECK-NEXT: tf.Mul [[X]], [[GATE]] {{.*}} loc("act")
func.func @swish(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tf.Swish %x : tensor<4xf32> loc("act")
  return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @layer_norm
// CHECK: tf.SquaredDifference
// CHECK: tf.Rsqrt
// CHECK-NOT: tf.LayerNorm
func.func @layer_norm(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = tf.LayerNorm %x {axes = [1], epsilon = 0.001} : tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @quotient
// CHECK-NEXT: tf.Rsqrt
// CHECK-NEXT: tf.Mul
func.func @quotient(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %root = tf.Sqrt %y : tensor<4xf32>
  %z = tf.RealDiv %x, %root : tensor<4xf32>
  return %z : tensor<4xf32>
}

// -----

// CHECK-LABEL: @only_a_global_pool
// CHECK-NEXT: tf.AvgPool
// CHECK-NEXT: tf.Mean
func.func @only_a_global_pool(%x: tensor<1x3x3x2xf32>) -> tensor<1x1x1x2xf32> {
  %a = tf.AvgPool %x {ksize = [2, 2]} : tensor<1x2x2x2xf32>
  %b = tf.AvgPool %a {ksize = [2, 2]} : tensor<1x1x1x2xf32>
  return %b : tensor<1x1x1x2xf32>
}

// -----

// CHECK-LABEL: @quantized_already
// CHECK-NEXT: tf.Swish
func.func @quantized_already(%x: tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 0.1>> {
  %y = tf.Swish %x : tensor<4xf32>
  %q = quant.qcast %y : tensor<4x!quant.uniform<i8:f32, 0.1>>
  return %q : tensor<4x!quant.uniform<i8:f32, 0.1>>
}
