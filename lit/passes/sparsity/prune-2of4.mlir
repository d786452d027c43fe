// The second input always equals the first, and the fourth the third.
// RUN: %python -c "import numpy as n; n.save(r'%t.npy', n.random.default_rng(0).normal(size=(256, 1, 2)).repeat(2, 2))"
// RUN: npu-opt %s --prune-2of4='data=%t.npy dense-share=0.25' | filecheck %s

// Magnitude would keep the first two. One of each pair can take over the work of the other.
// CHECK-LABEL: @dense
// CHECK: tf.Const dense<{{\[}}[6.{{9[0-9]*}}], [{{-?}}0.0], [2.{{9[0-9]*}}], [{{-?}}0.0]]>
func.func @dense(%x: tensor<1x4xf32>) -> tensor<1x1xf32> {
  %w = tf.Const dense<[4.0, 3.0, 2.0, 1.0]> : tensor<4x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// CHECK-LABEL: @sparse_already
// CHECK: tf.Const dense<{{\[}}[4.0], [3.0], [0.0], [0.0]]>
func.func @sparse_already(%x: tensor<1x4xf32>) -> tensor<1x1xf32> {
  %w = tf.Const dense<[4.0, 3.0, 0.0, 0.0]> : tensor<4x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// The smaller layer is within the share that stays dense.
// CHECK-LABEL: @small_layer
// CHECK-DAG: tf.Const dense<{{\[}}[4.0], [3.0], [2.0], [1.0]]>
// CHECK-DAG: tf.Const dense<{{.*}}[{{(-?0.0, ){3}-?0.0}}]{{.*}}> : tensor<4x4xf32>
func.func @small_layer(%x: tensor<1x4xf32>) -> (tensor<1x1xf32>, tensor<1x4xf32>) {
  %small = tf.Const dense<[4.0, 3.0, 2.0, 1.0]> : tensor<4x1xf32>
  %large = tf.Const dense<1.0> : tensor<4x4xf32>
  %y = tf.MatMul %x, %small : tensor<1x1xf32>
  %z = tf.MatMul %x, %large : tensor<1x4xf32>
  return %y, %z : tensor<1x1xf32>, tensor<1x4xf32>
}

// CHECK-LABEL: @too_few_inputs
// CHECK: tf.Const dense<{{\[}}[4.0], [3.0]]>
func.func @too_few_inputs(%x: tensor<1x4xf32>) -> tensor<2x1xf32> {
  %w = tf.Const dense<[4.0, 3.0]> : tensor<2x1xf32>
  %rows = tf.Reshape %x : tensor<2x2xf32>
  %y = tf.MatMul %rows, %w : tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}

// CHECK-LABEL: @quantized_weights
// CHECK: tf.Const dense<{{\[}}[4], [3], [2], [1]]>
func.func @quantized_weights(%x: tensor<1x4xf32>) -> tensor<1x1xf32> {
  %stored = tf.Const dense<[4, 3, 2, 1]> : tensor<4x1x!quant.uniform<i8:f32, 1.0>>
  %w = quant.dcast %stored : tensor<4x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
