// RUN: npu-opt %s --strip-quant | filecheck %s

!q = tensor<2x!quant.uniform<i8:f32, 0.5:-128>>

// CHECK-LABEL: @inside
// CHECK-NEXT: tf.ClipByValue %x {min = 0.0, max = 127.5}
// CHECK-NEXT: tf.Const dense<[64.0, 65.0]> : tensor<2xf32>
// CHECK-NEXT: tf.Mul
func.func @inside(%x: tensor<2xf32>) -> tensor<2xf32> {
  %q = quant.qcast %x : !q
  %rounded = quant.dcast %q : tensor<2xf32>
  %stored = tf.Const dense<[0, 2]> : !q
  %w = quant.dcast %stored : tensor<2xf32>
  %y = tf.Mul %rounded, %w : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @ends
// CHECK-NEXT: quant.dcast %x
// CHECK-NEXT: tf.Exp
// CHECK-NEXT: quant.qcast
func.func @ends(%x: !q) -> !q {
  %real = quant.dcast %x : tensor<2xf32>
  %e = tf.Exp %real : tensor<2xf32>
  %y = quant.qcast %e : !q
  return %y : !q
}

// CHECK-LABEL: @storage_bounds
// CHECK-NEXT: tf.ClipByValue %x {min = -3.5, max = 3.5}
// CHECK-NEXT: return
func.func @storage_bounds(%x: tensor<2xf32>) -> tensor<2xf32> {
  %q = quant.qcast %x : tensor<2x!quant.uniform<i4<-7:7>:f32, 0.5>>
  %y = quant.dcast %q : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @also_an_output
// CHECK-NEXT: %q = quant.qcast %x
// CHECK-NEXT: tf.ClipByValue %x
// CHECK-NEXT: return %q
func.func @also_an_output(%x: tensor<2xf32>) -> (!q, tensor<2xf32>) {
  %q = quant.qcast %x : !q
  %y = quant.dcast %q : tensor<2xf32>
  return %q, %y : !q, tensor<2xf32>
}
