// RUN: npu-opt %s -p 'insert-quant{table=%S/../Inputs/ranges.txt}' | filecheck %s
// RUN: npu-opt %s -p 'insert-quant{table=%S/../Inputs/ranges.txt integer-io}' | filecheck %s --check-prefix IO
// RUN: npu-opt %s -p 'insert-quant{table=%S/../Inputs/ranges.txt layer-precision=first=fp32,second=int16}' | filecheck %s --check-prefix MIXED

// CHECK: quant.qcast %x : {{.*}}i8:f32, 1.0:-128>
// CHECK: tf.Const dense<{{.*}}127{{.*}}i8:f32
// CHECK: tf.MatMul {{.*}}"first"
// CHECK-NEXT: quant.qcast {{.*}}i8:f32, 0.5:-128>
// CHECK: tf.MatMul {{.*}}"second"
// CHECK-NEXT: return

// IO: @main(%{{.*}}i8:f32, 1.0:-128>
// IO: tf.MatMul {{.*}}"second"
// IO-NEXT: quant.qcast
// IO-NEXT: return

// MIXED-NOT: quant.qcast
// MIXED: tf.MatMul %x, %w {{.*}}"first"
// MIXED-NEXT: quant.qcast {{.*}}i16:f32
func.func @main(%x: tensor<1x2xf32> {npu.name = "x"}) -> tensor<1x2xf32> {
  %w = tf.Const dense<[0.5, 0.0, 0.0, 0.25]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : tensor<1x2xf32> loc("first")
  %y = tf.MatMul %h, %w : tensor<1x2xf32> loc("second")
  return %y : tensor<1x2xf32>
}
