// RUN: %python -c "import numpy as n; n.save(r'%t.npy', n.random.default_rng(0).normal(size=(8, 3, 64)))"
// RUN: npu-opt %s --rotate-tokens='data=%t.npy layer-precision=wide=int16' --check-numerics | filecheck %s

!tokens = tensor<3x64xf32>
!two = tensor<3x2xf32>

// CHECK-LABEL: @after_a_norm
// CHECK: %[[TURNED:.*]] = tf.Hadamard %t {{.*}}block = 64
// CHECK: tf.MatMul %[[TURNED]]
// CHECK: tf.MatMul %[[TURNED]]
func.func @after_a_norm(%x: !tokens) -> (!two, !two) {
  %n = tf.LayerNorm %x {axes = [1], epsilon = 0.001} : !tokens
  %w = tf.Const dense<0.5> : tensor<64x2xf32>
  %v = tf.Const dense<2.0> : tensor<64x2xf32>
  %b = tf.Const dense<[1.0, 2.0]> : tensor<2xf32>
  %t = tf.Tanh %n : !tokens
  %y = tf.MatMul %t, %w, %b : !two
  %z = tf.MatMul %t, %v, %b : !two
  %wide = tf.Neg %z : !two loc("wide")
  return %y, %wide : !two, !two
}

// CHECK-LABEL: @no_norm
// CHECK-NOT: tf.Hadamard
func.func @no_norm(%x: !tokens) -> !two {
  %w = tf.Const dense<0.5> : tensor<64x2xf32>
  %y = tf.MatMul %x, %w : !two loc("dense")
  %v = tf.Const dense<0.5> : tensor<2x2xf32>
  %z = tf.MatMul %y, %v : !two loc("wide")
  return %z : !two
}

// CHECK-LABEL: @widened_or_short
// CHECK-NOT: tf.Hadamard
func.func @widened_or_short(%x: !tokens) -> !two {
  %n = tf.LayerNorm %x {axes = [1], epsilon = 0.001} : !tokens
  %w = tf.Const dense<0.5> : tensor<64x2xf32>
  %y = tf.MatMul %n, %w : !two loc("wide")
  %v = tf.Const dense<0.5> : tensor<2x2xf32>
  %z = tf.MatMul %y, %v : !two
  return %z : !two
}
