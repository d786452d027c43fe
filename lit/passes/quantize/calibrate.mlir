// RUN: %python %S/../Inputs/make_samples.py %t.npy 1,-2 3,0.5
// RUN: npu-opt %s -p 'calibrate{data=%t.npy table=%t.txt layer-estimator=x=minmax:symmetric}' --check-numerics --split-input-file --verify-diagnostics | filecheck %s
// RUN: filecheck %s --check-prefix TABLE < %t.txt

// expected-error @unknown {{is not finite on the calibration data}}
func.func @not_finite(%x: tensor<1x2xf32> {npu.name = "x"}) -> tensor<1x2xf32> {
  %y = tf.Log %x : tensor<1x2xf32> loc("log")
  return %y : tensor<1x2xf32>
}

// -----

// The samples are one stream, so the state has been 0 and the first sample. Booleans get no range.
// CHECK-LABEL: @state
// CHECK-NEXT: "x" =
// CHECK-NEXT: "h" = [-2.0, 1.0, -2.0, 1.0]
// CHECK-NEXT: "total" = [-2.0, 4.0, -2.0, 4.0]>
func.func @state(%x: tensor<1x2xf32> {npu.name = "x"}, %h: tensor<1x2xf32> {npu.name = "h", npu.next = 0 : i64}) -> (tensor<1x2xf32>, tensor<1x2xi1>) {
  %total = tf.AddV2 %h, %x : tensor<1x2xf32> loc("total")
  %above = tf.Greater %total, %x : tensor<1x2xi1> loc("above")
  return %total, %above : tensor<1x2xf32>, tensor<1x2xi1>
}

// -----

// The sums before the ReLU are never stored, and a softmax cannot see far below a row's largest.
// CHECK-LABEL: @main
// CHECK-NEXT: "x" = [-3.0, 3.0, -2.0, 3.0]
// CHECK-NEXT: "relu" = [0.0, 6.0, 0.0, 6.0]
// CHECK-NEXT: "scores" = [-10.69{{[0-9]*}}, 0.0, -10.69{{[0-9]*}}, 0.0]

// TABLE: version 1
// TABLE: "x" -3.0 3.0 -2.0 3.0
// TABLE-NEXT: "relu" 0.0 6.0 0.0 6.0
func.func @main(%x: tensor<1x2xf32> {npu.name = "x"}) -> tensor<1x2xf32> {
  %w = tf.Const dense<[2.0, 0.0, 0.0, 2.0]> : tensor<2x2xf32>
  %sums = tf.MatMul %x, %w : tensor<1x2xf32> loc("dense")
  %relu = tf.Relu %sums : tensor<1x2xf32> loc("relu")
  %gain = tf.Const dense<[-100.0, 0.0]> : tensor<2xf32>
  %scores = tf.Mul %relu, %gain : tensor<1x2xf32> loc("scores")
  %y = tf.Softmax %scores {axes = [1]} : tensor<1x2xf32> loc("softmax")
  return %y : tensor<1x2xf32>
}
