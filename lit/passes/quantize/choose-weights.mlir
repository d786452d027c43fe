// RUN: %python -c "import numpy as n; n.save(r'%t.npy', n.random.default_rng(0).normal(size=(8, 1, 4)))"
// RUN: npu-opt %s --choose-weights='data=%t.npy scales=channel wide-share=0.5' | filecheck %s
// RUN: npu-opt %s --choose-weights='data=%t.npy scales=channel wide-share=0 layers=rough' | filecheck %s --check-prefix NAMED
// RUN: npu-opt %s --choose-weights='data=%t.npy limit=1000' | filecheck %s --check-prefix ROOMY

!one = tensor<1x1xf32>

// ROOMY-NOT: npu.weights

// CHECK-LABEL: @the_sensitive_layer_stays_wide
// CHECK: tf.MatMul %x, %w {npu.weights = "int4"}
// CHECK: tf.MatMul %x, %v {npu.weights = "int8"}
// NAMED-LABEL: @the_sensitive_layer_stays_wide
// NAMED: tf.MatMul %x, %w :
// NAMED: tf.MatMul %x, %v {npu.weights = "int4"}
func.func @the_sensitive_layer_stays_wide(%x: tensor<1x4xf32>) -> (!one, !one) {
  %w = tf.Const dense<[7.0, 3.0, -2.0, 1.0]> : tensor<4x1xf32>
  %v = tf.Const dense<[7.0, 0.4, -2.5, 1.6]> : tensor<4x1xf32>
  %y = tf.MatMul %x, %w : !one loc("exact")
  %z = tf.MatMul %x, %v : !one loc("rough")
  return %y, %z : !one, !one
}

// CHECK-LABEL: @too_few_inputs
// CHECK-NOT: npu.weights
func.func @too_few_inputs(%x: tensor<1x4xf32>) -> tensor<2x1xf32> {
  %w = tf.Const dense<[4.0, 3.0]> : tensor<2x1xf32>
  %rows = tf.Reshape %x : tensor<2x2xf32>
  %y = tf.MatMul %rows, %w : tensor<2x1xf32> loc("rough")
  return %y : tensor<2x1xf32>
}
