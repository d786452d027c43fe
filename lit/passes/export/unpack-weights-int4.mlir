// RUN: npu-opt %s --unpack-weights --check-numerics | filecheck %s --check-prefixes=CHECK,WIDE
// RUN: npu-opt %s -p 'unpack-weights{format=TFLite}' --check-numerics | filecheck %s --check-prefixes=CHECK,TFLITE
// RUN: npu-opt %s -p 'unpack-weights{format=ONNX}' | filecheck %s --check-prefixes=CHECK,ONNX

!x = tensor<1x1x1x4x!quant.uniform<i8:f32, 1.0:5>>
!w = tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: @by_channel(
// WIDE: -8, 7, -1, 0
// WIDE-NEXT: npu.conv
// TFLITE: npu.int4_conv
// ONNX: npu.int4_conv
func.func @by_channel(%x: !x) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[120, 15]> : !w
  %b = npu.constant dense<[0]> : tensor<1xi32>
  %y = npu.int4_conv %x, %w, %b {multiplier = dense<0.5> : tensor<1xf32>, depth = 4} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @in_blocks(
// WIDE: 24, -21, 3, 0
// WIDE-NEXT: npu.conv
// TFLITE: 24, -21, 3, 0
// TFLITE-NEXT: npu.conv
// ONNX: npu.int4_conv
func.func @in_blocks(%x: !x) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[120, 15]> : !w
  %b = npu.constant dense<[0]> : tensor<1xi32>
  %y = npu.int4_conv %x, %w, %b {multiplier = dense<0.5> : tensor<1xf32>, depth = 4, factors = dense<-3> : tensor<1x1x1x1xi8>} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}
