// The second input always equals the first, and the fourth the third.
// RUN: %python -c "import numpy as n; n.save(r'%t.npy', n.random.default_rng(0).normal(size=(256, 1, 2)).repeat(2, 2))"
// RUN: npu-opt %s --prune-2of4='data=%t.npy' | filecheck %s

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
