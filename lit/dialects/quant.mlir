// RUN: npu-opt %s | npu-opt | filecheck %s
// RUN: npu-opt %s --print-op-generic | npu-opt | filecheck %s
// RUN: npu-opt %s --print-op-generic | filecheck %s --check-prefix=GENERIC

// CHECK-LABEL: @casts
// CHECK-NEXT: quant.qcast %x : tensor<2x!quant.uniform<u8:f32, 0.1:128>>
// CHECK-NEXT: quant.dcast %q : tensor<2xf32>
// CHECK-NEXT: quant.scast %q : tensor<2xui8>
// GENERIC: "quant.dcast"(%q) : (tensor<2x!quant.uniform<u8:f32, 0.1:128>>) -> tensor<2xf32>
func.func @casts(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xui8>) {
  %q = quant.qcast %x : tensor<2x!quant.uniform<u8:f32, 0.1:128>>
  %y = quant.dcast %q : tensor<2xf32>
  %bytes = quant.scast %q : tensor<2xui8>
  return %y, %bytes : tensor<2xf32>, tensor<2xui8>
}

// CHECK-LABEL: @by_channel
// CHECK-NEXT: tf.Const dense<{{.*}}-127, 127{{.*}}> : tensor<1x2x!quant.uniform<i8:f32:1, {1.0e-09, 0.5:-3}>>
func.func @by_channel() -> tensor<1x2xf32> {
  %w = tf.Const dense<[-127, 127]> : tensor<1x2x!quant.uniform<i8:f32:1, {1.0e-9:0, 0.5:-3}>>
  %y = quant.dcast %w : tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// CHECK-LABEL: @narrow
// CHECK-NEXT: quant.qcast %x : tensor<2x!quant.uniform<i4:f32, 0.5:-8>>
// CHECK-NEXT: quant.qcast %x : tensor<2x!quant.uniform<u4<1:14>:f32, 0.5:8>>
// CHECK-NEXT: tf.Const dense<[-127, 127]> : tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.5, 0.25}>>
// Bounds that restrict nothing are no part of the type.
// CHECK-NEXT: quant.qcast %x : tensor<2x!quant.uniform<i8:f32, 0.5>>
// CHECK-NEXT: quant.qcast %x : tensor<2x!quant.uniform<u4:f32, 0.5>>
func.func @narrow(%x: tensor<2xf32>) {
  %a = quant.qcast %x : tensor<2x!quant.uniform<i4:f32, 0.5:-8>>
  %b = quant.qcast %x : tensor<2x!quant.uniform<u4<1:14>:f32, 0.5:8>>
  %c = tf.Const dense<[-127, 127]> : tensor<2x!quant.uniform<i8<-127:127>:f32:0, {0.5, 0.25}>>
  %d = quant.qcast %x : tensor<2x!quant.uniform<i8<-128:127>:f32, 0.5>>
  %e = quant.qcast %x : tensor<2x!quant.uniform<u4<0:15>:f32, 0.5>>
  return
}
