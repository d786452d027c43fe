// RUN: npu-opt %s --compile -o %t.mlir
// RUN: npu-opt %t.mlir --legalize-for-tflite --check-numerics | filecheck %s --check-prefixes CHECK,TFLITE
// RUN: npu-opt %t.mlir --legalize-for-tosa --check-numerics | filecheck %s --check-prefixes CHECK,PADDED
// RUN: npu-opt %t.mlir --legalize-for-onnx --check-numerics | filecheck %s --check-prefixes CHECK,PADDED
// RUN: npu-opt --legalize-for-ascend='format=pb' --print-pipeline | filecheck %s --check-prefix ASCEND

// CHECK-NOT: npu.offsets
// TFLITE: npu.pad
// TFLITE-NEXT: npu.pool {{.*}}strides = [2, 2]}
// PADDED: npu.pool {{.*}}padding = [1, 0, 1, 0]}
// ASCEND: check-deployable,drop-wide-casts,split-padding,place-casts,expand-for-ascend
func.func @main(%x: tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>> {
  %real = quant.dcast %x : tensor<1x4x4x2xf32>
  %pooled = tf.MaxPool %real {ksize = [3, 3], strides = [2, 2], padding = [1, 0, 1, 0]} : tensor<1x2x2x2xf32>
  %y = quant.qcast %pooled : tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x2x2x2x!quant.uniform<i8:f32, 0.5>>
}
