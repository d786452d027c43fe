// RUN: %python %S/../Inputs/make_samples.py %t.npy 255,1 255,2 255,0
// RUN: npu-opt %s -p 'calibrate{data=%t.npy},split-inputs{data=%t.npy share=0.6}' --check-numerics | filecheck %s

!row = tensor<1x2xf32>
!one = tensor<1x1xf32>

// The first channel is large and still, and the signal is in the second.
// CHECK-LABEL: @unequal_values
// CHECK: "dense/split{{.*}}" = [0.0, 255.0, 0.0, 255.0]
// CHECK: tf.Round
// CHECK: tf.ConcatV2 {{.*}} : tensor<1x4xf32>
// CHECK: [1.0], [2.0], [0.0625], [0.125]
func.func @unequal_values(%x: !row) -> tensor<1x8xf32> {
  %w = tf.Const dense<[1.0, 2.0]> : tensor<2x1xf32>
  %v = tf.Const dense<1.0> : tensor<1x8xf32>
  %h = tf.MatMul %x, %w : !one loc("dense")
  %y = tf.MatMul %h, %v : tensor<1x8xf32> loc("wide")
  return %y : tensor<1x8xf32>
}

// CHECK-LABEL: @most_of_the_work
// CHECK: tf.MatMul %x, %w
func.func @most_of_the_work(%x: !row) -> !one {
  %w = tf.Const dense<[1.0, 2.0]> : tensor<2x1xf32>
  %y = tf.MatMul %x, %w : !one loc("dense")
  return %y : !one
}

// Without the large channel, int8 is fine enough.
// CHECK-LABEL: @fine_enough
// CHECK: tf.MatMul %small, %w
func.func @fine_enough(%x: !row) -> tensor<1x8xf32> {
  %mean = tf.Const dense<[255.0, 0.0]> : tensor<2xf32>
  %w = tf.Const dense<[1.0, 2.0]> : tensor<2x1xf32>
  %v = tf.Const dense<1.0> : tensor<1x8xf32>
  %small = tf.Sub %x, %mean : !row loc("centred")
  %h = tf.MatMul %small, %w : !one loc("dense")
  %y = tf.MatMul %h, %v : tensor<1x8xf32> loc("wide")
  return %y : tensor<1x8xf32>
}

// Engines differ in the last bit of a softplus, which would flip the rounding.
// CHECK-LABEL: @inexact_input
// CHECK: tf.MatMul %s, %w
func.func @inexact_input(%x: !row) -> tensor<1x8xf32> {
  %w = tf.Const dense<[1.0, 2.0]> : tensor<2x1xf32>
  %v = tf.Const dense<1.0> : tensor<1x8xf32>
  %s = tf.Softplus %x : !row loc("softplus")
  %h = tf.MatMul %s, %w : !one loc("dense")
  %y = tf.MatMul %h, %v : tensor<1x8xf32> loc("wide")
  return %y : tensor<1x8xf32>
}
