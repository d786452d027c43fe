// RUN: %python %S/../Inputs/make_samples.py %t.npy 0,1 1,1
// RUN: npu-opt %s -p 'prepare-softmax{data=%t.npy}' --check-numerics | filecheck %s

!row = tensor<1x2xf32>

// CHECK-LABEL: @masked
// CHECK: tf.Const dense<{{.*}}0.0, -128.0{{.*}}>
func.func @masked(%x: !row) -> !row {
  %mask = tf.Const dense<[[0.0, -1.0e4]]> : !row
  %scores = tf.AddV2 %x, %mask : !row
  %y = tf.Softmax %scores {axes = [1]} : !row
  return %y : !row
}

// The mask stays four times as deep as the scores reach.
// CHECK-LABEL: @large_scores
// CHECK: tf.Const dense<{{.*}}0.0, -2048.0{{.*}}>
func.func @large_scores(%x: !row) -> !row {
  %mask = tf.Const dense<[[0.0, -1.0e4]]> : !row
  %gain = tf.Const dense<300.0> : tensor<f32>
  %large = tf.Mul %x, %gain : !row
  %scores = tf.AddV2 %large, %mask : !row
  %y = tf.Softmax %scores {axes = [1]} : !row
  return %y : !row
}

// CHECK-LABEL: @switched
// CHECK: tf.Const dense<-128.0>
func.func @switched(%x: !row) -> !row {
  %factor = tf.Const dense<-1.0e9> : tensor<f32>
  %mask = tf.Mul %x, %factor : !row
  %scores = tf.AddV2 %x, %mask : !row
  %y = tf.Softmax %scores {axes = [1]} : !row
  return %y : !row
}

// CHECK-LABEL: @factor_of_fractions
// CHECK: tf.Const dense<-10000.0>
func.func @factor_of_fractions(%x: !row) -> !row {
  %factor = tf.Const dense<-1.0e4> : tensor<f32>
  %small = tf.Tanh %x : !row
  %term = tf.Mul %small, %factor : !row
  %scores = tf.AddV2 %x, %term : !row
  %y = tf.Softmax %scores {axes = [1]} : !row
  return %y : !row
}

// CHECK-LABEL: @temperature
// CHECK: tf.Const dense<10000.0>
func.func @temperature(%x: !row) -> !row {
  %factor = tf.Const dense<1.0e4> : tensor<f32>
  %scores = tf.Mul %x, %factor : !row
  %y = tf.Softmax %scores {axes = [1]} : !row
  return %y : !row
}

// CHECK-LABEL: @raises_a_score
// CHECK: tf.Const dense<{{.*}}0.0, -10000.0{{.*}}>
func.func @raises_a_score(%x: !row) -> !row {
  %mask = tf.Const dense<[[0.0, -1.0e4]]> : !row
  %scores = tf.Sub %x, %mask : !row
  %y = tf.Softmax %scores {axes = [1]} : !row
  return %y : !row
}

// CHECK-LABEL: @scores_are_an_output
// CHECK: tf.Const dense<{{.*}}0.0, -10000.0{{.*}}>
func.func @scores_are_an_output(%x: !row) -> (!row, !row) {
  %mask = tf.Const dense<[[0.0, -1.0e4]]> : !row
  %scores = tf.AddV2 %x, %mask : !row
  %y = tf.Softmax %scores {axes = [1]} : !row
  return %y, %scores : !row, !row
}

// Together they hide the whole row, and the shallower one still decides it.
// CHECK-LABEL: @two_depths
// CHECK: tf.Const dense<{{.*}}-128.0, 0.0{{.*}}>
// CHECK: tf.Const dense<{{.*}}0.0, -512.0{{.*}}>
func.func @two_depths(%x: !row) -> !row {
  %padding = tf.Const dense<[[-1.0e4, 0.0]]> : !row
  %padded = tf.AddV2 %x, %padding : !row
  %causal = tf.Const dense<[[0.0, -1.0e9]]> : !row
  %scores = tf.AddV2 %padded, %causal : !row
  %y = tf.Softmax %scores {axes = [1]} : !row
  return %y : !row
}
