// RUN: npu-opt %s --scale-tokens='layer-precision=wide=int16' --check-numerics | filecheck %s

!tokens = tensor<3x64xf32>
!two = tensor<3x2xf32>

// CHECK-LABEL: @after_a_norm
// CHECK: tf.Abs %t
// CHECK: %[[SCALED:.*]] = tf.RealDiv %t, %[[PEAKS:[^ ]*]] {{.*}}npu.precision = "fp32"
// CHECK: %y = tf.MatMul %[[SCALED]], %w :
// CHECK: %[[WHOLE:.*]] = tf.Mul %y, %[[PEAKS]]
// CHECK: tf.AddV2 %[[WHOLE]], %b
// CHECK: tf.MatMul %[[SCALED]], %v :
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

// Probabilities have no sign.
// CHECK-LABEL: @attention
// CHECK-NOT: tf.Abs
// CHECK: %[[SCALED:.*]] = tf.RealDiv %p
// CHECK: tf.BatchMatMulV2 %[[SCALED]]
func.func @attention(%x: !tokens, %values: tensor<64x2xf32>) -> !two {
  %p = tf.Softmax %x {axes = [1]} : !tokens
  %y = tf.BatchMatMulV2 %p, %values : !two loc("mix")
  %wide = tf.Neg %y : !two loc("wide")
  return %wide : !two
}

// CHECK-LABEL: @no_norm
// CHECK-NOT: tf.RealDiv
func.func @no_norm(%x: !tokens) -> !two {
  %w = tf.Const dense<0.5> : tensor<64x2xf32>
  %y = tf.MatMul %x, %w : !two loc("dense")
  %v = tf.Const dense<0.5> : tensor<2x2xf32>
  %z = tf.MatMul %y, %v : !two loc("wide")
  return %z : !two
}

// CHECK-LABEL: @widened_or_short
// CHECK-NOT: tf.RealDiv
func.func @widened_or_short(%x: !tokens) -> !two {
  %n = tf.LayerNorm %x {axes = [1], epsilon = 0.001} : !tokens
  %w = tf.Const dense<0.5> : tensor<64x2xf32>
  %y = tf.MatMul %n, %w : !two loc("wide")
  %v = tf.Const dense<0.5> : tensor<2x2xf32>
  %z = tf.MatMul %y, %v : !two
  return %z : !two
}

// The scores take the queries' factor, and a transpose hides nothing.
// CHECK-LABEL: @scores_in_floats
// CHECK: %s = tf.BatchMatMulV2 %x, %q
// CHECK: tf.Mul %s
// CHECK: tf.RealDiv %t
func.func @scores_in_floats(%x: tensor<64x3xf32>, %q: !two, %seen: tensor<64x1xi1>) -> tensor<2x3xf32> {
  %half = tf.Const dense<0.5> : tensor<f32>
  %deep = tf.Const dense<-128.0> : tensor<f32>
  %small = tf.Mul %q, %half : !two
  %s = tf.BatchMatMulV2 %x, %small : tensor<64x2xf32>
  %masked = tf.SelectV2 %seen, %s, %deep : tensor<64x2xf32>
  %p = tf.Softmax %masked {axes = [0]} : tensor<64x2xf32>
  %t = tf.Transpose %p {perm = [1, 0]} : tensor<2x64xf32>
  %y = tf.BatchMatMulV2 %t, %x : tensor<2x3xf32> loc("mix")
  %wide = tf.Neg %y : tensor<2x3xf32> loc("wide")
  return %wide : tensor<2x3xf32>
}
