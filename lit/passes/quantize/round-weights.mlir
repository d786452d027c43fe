// RUN: %python %S/../Inputs/make_samples.py %t.npy 1,1,1 -2,-2,-2 4,4,4 1,1,1 -2,-2,-2 4,4,4
// RUN: npu-opt %s -p 'round-weights{data=%t.npy tries=1}' | filecheck %s
// RUN: npu-opt %s -p 'round-weights{data=%t.npy compensate=false}' | filecheck %s --check-prefix BIAS
// RUN: npu-opt %s -p 'round-weights{data=%t.npy layer-precision=dense=fp32}' | filecheck %s --check-prefix FLOAT

// The inputs are equal, so the last weight makes up for the one before it.
// CHECK: tf.Const dense<{{.*}}[127], [10], [11]
// BIAS: tf.Const dense<{{.*}}[127], [10], [10]
// BIAS: tf.Const dense<{{\[?}}0.875{{\]?}}>
// FLOAT-NOT: quant.dcast
func.func @main(%x: tensor<1x3xf32>) -> tensor<1x1xf32> {
  %w = tf.Const dense<[127.0, 10.4375, 10.4375]> : tensor<3x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32> loc("dense")
  return %y : tensor<1x1xf32>
}
