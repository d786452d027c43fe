// RUN: npu-opt %s --prepare-softmax --check-numerics | filecheck %s --check-prefixes CHECK,FLOAT
// RUN: npu-opt %s -p 'prepare-softmax{integer-io}' --check-numerics | filecheck %s --check-prefixes CHECK,IO

!row = tensor<2xf32>

// Nothing says how large the scores are.
// CHECK-LABEL: @masked
// CHECK-NEXT: tf.Const dense<[0.0, -1.0e+09]>
func.func @masked(%x: !row) -> !row {
  %mask = tf.Const dense<[0.0, -1.0e9]> : !row
  %scores = tf.AddV2 %x, %mask : !row
  %y = tf.Softmax %scores {axes = [0]} : !row
  return %y : !row
}

// CHECK-LABEL: @logarithm
// FLOAT-NEXT: tf.LogSoftmax
// IO-NEXT: tf.Max
// IO-NEXT: tf.Sub
// IO-NEXT: tf.Exp
// IO-NEXT: tf.Sum
// IO-NEXT: tf.Log
// IO-NEXT: tf.Sub
func.func @logarithm(%x: !row) -> !row {
  %y = tf.LogSoftmax %x {axes = [0]} : !row
  return %y : !row
}
