// RUN: npu-opt %s --compile | npu-opt --legalize-for-onnx --check-numerics | filecheck %s

// ONNX has any padding, but no expm1.
// CHECK-LABEL: @main(
// CHECK-NOT: npu.offsets
// CHECK: "tanh"
// CHECK: npu.pool {{.*}}padding = [1, 0, 1, 0]}
func.func @main(%x: tensor<1x4x4x2xf32>) -> tensor<1x2x2x2xf32> {
  %e = tf.Expm1 %x : tensor<1x4x4x2xf32>
  %y = tf.MaxPool %e {ksize = [3, 3], strides = [2, 2], padding = [1, 0, 1, 0]} : tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}
