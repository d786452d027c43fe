// RUN: %python -c "import numpy as n; n.save(r'%t.npy', n.random.default_rng(0).normal(size=(16, 1, 1)))"
// RUN: npu-opt %s --permute-channels='data=%t.npy' --check-numerics | filecheck %s

!hidden = tensor<1x8xf32>

// The four strong channels start in one group, and end up two in each.
// CHECK-LABEL: @between_layers
// CHECK: tf.Const dense<{{\[}}[9.0, 9.0, 1.0, 1.0, 9.0, 9.0, 1.0, 1.0]]>
func.func @between_layers(%x: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %first = tf.Const dense<[9.0, 9.0, 9.0, 9.0, 1.0, 1.0, 1.0, 1.0]> : tensor<1x8xf32>
  %second = tf.Const dense<1.0> : tensor<8x1xf32>
  %h = tf.MatMul %x, %first : !hidden
  %r = tf.Relu %h : !hidden
  %y = tf.MatMul %r, %second : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// CHECK-LABEL: @seen_by_the_caller
// CHECK: tf.Const dense<{{\[}}[9.0, 9.0, 9.0, 9.0, 1.0, 1.0, 1.0, 1.0]]>
func.func @seen_by_the_caller(%x: tensor<1x1xf32>) -> (tensor<1x1xf32>, !hidden) {
  %first = tf.Const dense<[9.0, 9.0, 9.0, 9.0, 1.0, 1.0, 1.0, 1.0]> : tensor<1x8xf32>
  %second = tf.Const dense<1.0> : tensor<8x1xf32>
  %h = tf.MatMul %x, %first : !hidden
  %y = tf.MatMul %h, %second : tensor<1x1xf32>
  return %y, %h : tensor<1x1xf32>, !hidden
}

// CHECK-LABEL: @constants_follow
// CHECK-DAG: tf.Const dense<{{\[}}[9.0, 9.0, 1.0, 1.0, 9.0, 9.0, 1.0, 1.0]]>
// CHECK-DAG: tf.Const dense<[0.5, 0.5, -0.5, -0.5, 0.5, 0.5, -0.5, -0.5]>
func.func @constants_follow(%x: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %first = tf.Const dense<[9.0, 9.0, 9.0, 9.0, 1.0, 1.0, 1.0, 1.0]> : tensor<1x8xf32>
  %second = tf.Const dense<1.0> : tensor<8x1xf32>
  %h = tf.MatMul %x, %first : !hidden
  %shift = tf.Const dense<[0.5, 0.5, 0.5, 0.5, -0.5, -0.5, -0.5, -0.5]> : tensor<8xf32>
  %r = tf.AddV2 %h, %shift : !hidden
  %y = tf.MatMul %r, %second : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// This op depends on where each channel is.
// CHECK-LABEL: @reversed_channels
// CHECK-DAG: tf.Const dense<{{\[}}[9.0, 9.0, 9.0, 9.0, 1.0, 1.0, 1.0, 1.0]]>
func.func @reversed_channels(%x: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %first = tf.Const dense<[9.0, 9.0, 9.0, 9.0, 1.0, 1.0, 1.0, 1.0]> : tensor<1x8xf32>
  %second = tf.Const dense<1.0> : tensor<8x1xf32>
  %h = tf.MatMul %x, %first : !hidden
  %r = tf.StridedSlice %h {begin = [0, 7], strides = [1, -1]} : !hidden
  %y = tf.MatMul %r, %second : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// CHECK-LABEL: @across_casts
// CHECK-DAG: tf.Const dense<{{\[}}[9.0, 9.0, 9.0, 9.0, 1.0, 1.0, 1.0, 1.0]]>
func.func @across_casts(%x: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %first = tf.Const dense<[9.0, 9.0, 9.0, 9.0, 1.0, 1.0, 1.0, 1.0]> : tensor<1x8xf32>
  %second = tf.Const dense<1.0> : tensor<8x1xf32>
  %h = tf.MatMul %x, %first : !hidden
  %q = quant.qcast %h : tensor<1x8x!quant.uniform<i8:f32, 0.25>>
  %r = quant.dcast %q : !hidden
  %y = tf.MatMul %r, %second : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
