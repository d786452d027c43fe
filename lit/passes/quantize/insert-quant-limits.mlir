// RUN: npu-opt %s -p 'insert-quant{table=%S/../Inputs/dead-ranges.txt integer-io}' | filecheck %s

// A result that was always zero gets the finest scale that its operands allow.
// CHECK-LABEL: @dead_sum
// CHECK: quant.qcast {{.*}}i8:f32, 0.015748{{[0-9]*}}:-128>
func.func @dead_sum(%x: tensor<2xf32> {npu.name = "x"}) -> tensor<2xf32> {
  %d = tf.Sub %x, %x : tensor<2xf32> loc("dead")
  return %d : tensor<2xf32>
}

// A bias that switches its channel off is cut, and costs the other channel nothing.
// CHECK-LABEL: @huge_bias
// CHECK: tf.Const dense<[-32895.0, 1.0]>
// CHECK: tf.Relu
// CHECK-NEXT: quant.qcast {{.*}}i8:f32, 0.5:-128>
func.func @huge_bias(%x: tensor<1x2xf32> {npu.name = "x"}) -> tensor<1x2xf32> {
  %w = tf.Const dense<[0.5, 0.0, 0.0, 0.25]> : tensor<2x2xf32>
  %b = tf.Const dense<[-1.0e12, 1.0]> : tensor<2xf32>
  %h = tf.MatMul %x, %w, %b : tensor<1x2xf32> loc("dense")
  %y = tf.Relu %h : tensor<1x2xf32> loc("live")
  return %y : tensor<1x2xf32>
}
