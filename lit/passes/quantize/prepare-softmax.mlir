// RUN: npu-opt %s --prepare-softmax | filecheck %s --check-prefixes CHECK,FLOAT
// RUN: npu-opt %s -p 'prepare-softmax{integer-io}' | filecheck %s --check-prefixes CHECK,IO

!row = tensor<2xf32>

// CHECK-LABEL: @masked
// CHECK-NEXT: tf.Const dense<[0.0, -128.0]>
func.func @masked(%x: !row) -> !row {
  %mask = tf.Const dense<[0.0, -1.0e9]> : !row
  %scores = tf.AddV2 %x, %mask : !row
  %y = tf.Softmax %scores {axes = [0]} : !row
  return %y : !row
}

// CHECK-LABEL: @scores_are_an_output
// CHECK-NEXT: tf.Const dense<[0.0, -10000.0]>
func.func @scores_are_an_output(%x: !row) -> (!row, !row) {
  %mask = tf.Const dense<[0.0, -1.0e4]> : !row
  %scores = tf.AddV2 %x, %mask : !row
  %y = tf.Softmax %scores {axes = [0]} : !row
  return %y, %scores : !row, !row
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
