// RUN: npu-opt %s --compile | npu-opt --legalize-for-tflite --check-numerics | filecheck %s

// CHECK-LABEL: @main(
// CHECK-NOT: npu.offsets
// CHECK: npu.pad
// CHECK-NEXT: npu.pool {{.*}}strides = [2, 2]}
func.func @main(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>> {
  %real = quant.dcast %x : tensor<1x4x4x2xf32>
  %pooled = tf.MaxPool %real {ksize = [3, 3], strides = [2, 2], padding = [1, 0, 1, 0]} : tensor<1x2x2x2xf32>
  %y = quant.qcast %pooled : tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>>
}
