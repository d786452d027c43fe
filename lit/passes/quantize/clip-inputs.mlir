// One value in 400 lies far below the others.
// RUN: %python -c "import numpy as n; x = n.random.default_rng(0).uniform(-1, 1, (100, 1, 4)); x[0, 0, 0] = -50; n.save(r'%t.npy', x)"
// RUN: npu-opt %s --clip-inputs='data=%t.npy integer-io=true' | filecheck %s
// RUN: npu-opt %s --clip-inputs='data=%t.npy integer-io=true layer-estimator=x=minmax' | filecheck %s --check-prefix NONE
// Without integer-io, a tanh reads floats.
// RUN: npu-opt %s --clip-inputs='data=%t.npy' | filecheck %s --check-prefix NONE

!row = tensor<1x4xf32>

// NONE-NOT: tf.ClipByValue

// CHECK-LABEL: @the_extreme_says_nothing_more
// CHECK: %[[CLIPPED:.*]] = tf.ClipByValue %x {min = -5.0, max = 0.99
// CHECK: tf.Tanh %[[CLIPPED]]
func.func @the_extreme_says_nothing_more(%x: !row {npu.name = "x"}) -> !row {
  %y = tf.Tanh %x : !row
  return %y : !row
}

// CHECK-LABEL: @the_extreme_matters
// CHECK-NOT: tf.ClipByValue
func.func @the_extreme_matters(%x: !row {npu.name = "x"}) -> (!row, !row) {
  %y = tf.Tanh %x : !row
  %z = tf.Neg %x : !row
  return %y, %z : !row, !row
}
