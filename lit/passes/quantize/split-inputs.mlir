// RUN: %python %S/../Inputs/make_samples.py %t.npy 255,1 255,2 255,0
// RUN: npu-opt %s -p 'calibrate{data=%t.npy},split-inputs{data=%t.npy share=1}' | filecheck %s
// RUN: npu-opt %s -p 'calibrate{data=%t.npy},split-inputs{data=%t.npy}' | filecheck %s --check-prefix KEPT
// RUN: npu-opt %s -p 'calibrate{data=%t.npy},split-inputs{data=%t.npy share=1 below=3}' | filecheck %s --check-prefix KEPT

// CHECK: "dense/split{{.*}}" = [0.0, 255.0, 0.0, 255.0]
// CHECK: tf.Round
// CHECK: tf.ConcatV2 {{.*}} : tensor<1x4xf32>
// CHECK: [1.0], [2.0], [0.0625], [0.125]
// KEPT: tf.MatMul %x, %w
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = tf.Const dense<[1.0, 2.0]> : tensor<2x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32> loc("dense")
  return %y : tensor<1x1xf32>
}
