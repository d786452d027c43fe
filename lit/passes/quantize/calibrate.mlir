// RUN: %python %S/../Inputs/make_samples.py %t.npy 1,-2 3,0.5
// RUN: npu-opt %s -p 'calibrate{data=%t.npy table=%t.txt layer-estimator=x=minmax:symmetric}' | filecheck %s
// RUN: filecheck %s --check-prefix TABLE < %t.txt

// The sums before the ReLU are never stored, and a softmax cannot see far below a row's largest.
// CHECK: quant.ranges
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
