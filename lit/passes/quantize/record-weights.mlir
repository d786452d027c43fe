// RUN: echo 'record { key: "dense" value { scale_d: 0.5 offset_d: -3 scale_w: 0.25 } }' > %t
// RUN: echo 'record { key: "raw" value { scale_d: 1 offset_d: 0 scale_w: 1 skip_fusion: 1 } }' >> %t
// RUN: npu-opt %s --pass-pipeline='record-inputs{record=%t},simplify,record-weights{record=%t}' --split-input-file --verify-diagnostics --check-numerics | filecheck %s

// The scale before the layer stays outside it, and the one after it is folded in. The bias is
// rounded to steps of 0.125.
// expected-warning @unknown {{match no layer with weights, nor a pool: raw}}
// expected-note @unknown {{stay in floats: plain}}
// CHECK-LABEL: @folded
// CHECK: tf.Mul %x
// CHECK: quant.qcast {{.*}}!quant.uniform<i8:f32, 0.5:-3>
// CHECK: tf.Const dense<{{\[\[}}8], [16]]> : tensor<2x1x!quant.uniform<i8:f32, 0.25>>
// CHECK: tf.Const dense<{{.?}}0.625{{.?}}>
// CHECK: tf.MatMul
// A layer with no record stays in floats.
// CHECK-NOT: {{quant.qcast|quant.dcast|tf.Mul}}
// CHECK: tf.MatMul {{.*}} loc("plain")
func.func @folded(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %two = tf.Const dense<2.0> : tensor<f32>
  %w = tf.Const dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %bias = tf.Const dense<[0.3]> : tensor<1xf32>
  %v = tf.Const dense<[[3.0]]> : tensor<1x1xf32>
  %doubled = tf.Mul %x, %two : tensor<1x2xf32> loc("before")
  %sum = tf.MatMul %doubled, %w, %bias : tensor<1x1xf32> loc("dense")
  %scaled = tf.Mul %sum, %two : tensor<1x1xf32> loc("after")
  %relu = tf.Relu %scaled : tensor<1x1xf32> loc("relu")
  %y = tf.MatMul %relu, %v : tensor<1x1xf32> loc("plain")
  func.return %y : tensor<1x1xf32>
}

// -----

// expected-warning @unknown {{match no layer with weights, nor a pool: dense}}
// CHECK-LABEL: @unfolded
// CHECK: tf.Const dense<{{\[\[}}1], [2]]>
// CHECK: tf.MatMul
// CHECK-NEXT: tf.Mul
func.func @unfolded(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %two = tf.Const dense<2.0> : tensor<f32>
  %w = tf.Const dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %sum = tf.MatMul %x, %w : tensor<1x1xf32> loc("raw")
  %y = tf.Mul %sum, %two : tensor<1x1xf32> loc("after")
  func.return %y : tensor<1x1xf32>
}

// -----

// CHECK-LABEL: @beyond_the_range
// CHECK: tf.Const dense<{{\[\[}}127], [4]]>
// expected-warning @unknown {{match no layer with weights, nor a pool: raw}}
// expected-warning @unknown {{its weights reach 3.1 times the recorded range}}
func.func @beyond_the_range(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = tf.Const dense<[100.0, 1.0]> : tensor<2x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32> loc("dense")
  return %y : tensor<1x1xf32>
}

// -----

// expected-warning @unknown {{match no layer with weights, nor a pool: raw}}
// expected-error @unknown {{its bias overflows int32 at the recorded scales}}
func.func @huge_bias(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = tf.Const dense<1.0> : tensor<2x1xf32>
  %b = tf.Const dense<1.0e10> : tensor<1xf32>
  %y = tf.MatMul %x, %w, %b : tensor<1x1xf32> loc("dense")
  return %y : tensor<1x1xf32>
}
