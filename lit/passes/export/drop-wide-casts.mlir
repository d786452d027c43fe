// RUN: npu-opt %s --drop-wide-casts 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix NOTE < %t

// CHECK-LABEL: @int16(
// CHECK-NEXT: return %x
func.func @int16(%x: tensor<4xf32>) -> tensor<4xf32> {
  %q = quant.qcast %x : tensor<4x!quant.uniform<i16:f32, 0.001>>
  %y = quant.dcast %q : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @int8(
// CHECK-NEXT: quant.qcast %x
// CHECK-NEXT: quant.dcast
func.func @int8(%x: tensor<4xf32>) -> tensor<4xf32> {
  %q = quant.qcast %x : tensor<4x!quant.uniform<i8:f32, 0.5>>
  %y = quant.dcast %q : tensor<4xf32>
  return %y : tensor<4xf32>
}

// NOTE: tensors of 16 bits are floats there
// NOTE-NOT: note
