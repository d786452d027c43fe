// REQUIRES: torch
// RUN: %python -c "import numpy as n; n.save(r'%t.npy', n.random.default_rng(0).normal(size=(64, 1, 4)))"
// RUN: npu-opt %s %close -p 'remember,reconstruct{data=%t.npy},require-close{db=32}' 2> %t.notes | filecheck %s
// RUN: filecheck %s --check-prefix NOTES < %t.notes

!row = tensor<1x4xf32>

// The second layer learns to undo what four bits do to the first.
// NOTES: reconstruction gains {{[0-9.]+}} dB on held-out samples
// CHECK-LABEL: @two_layers
// CHECK: tf.Const dense<{{([][, -]*[0-8])+[]]*}}> : tensor<4x4x!quant
// CHECK: tf.Const dense<{{.*}}12{{.*}}> : tensor<4x4x!quant
// CHECK-NOT: npu.weights
func.func @two_layers(%x: !row) -> !row {
  %w = tf.Const dense<[[7.0, 0.4, 1.5, 0.6], [0.5, 7.0, 0.4, 2.5], [1.4, 0.6, 7.0, 0.5], [0.4, 2.5, 0.5, 7.0]]> : tensor<4x4xf32>
  %v = tf.Const dense<[[1.0, 0.1, 0.2, 0.1], [0.3, 1.0, 0.1, 0.2], [0.1, 0.2, 1.0, 0.3], [0.2, 0.1, 0.1, 1.0]]> : tensor<4x4xf32>
  %h = tf.MatMul %x, %w {npu.weights = "int4"} : !row
  %y = tf.MatMul %h, %v : !row
  return %y : !row
}

// NOTES: nothing is reconstructed
// CHECK-LABEL: @computed_weights
// CHECK-NOT: quant.dcast
func.func @computed_weights(%x: !row) -> tensor<1x1xf32> {
  %w = tf.Reshape %x : tensor<4x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
