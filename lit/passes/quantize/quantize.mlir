// RUN: %python %S/../Inputs/make_samples.py %t.npy 3,3 -3,3 3,-3 -3,-3 1,0.5 -0.5,2
// RUN: npu-opt %s %close -p 'remember,quantize{data=%t.npy table=%t.txt},require-close{db=30}' --check-numerics --pass-statistics 2>&1 | filecheck %s
// RUN: npu-opt %s %close -p 'remember,quantize{table=%t.txt layer-precision=first=fp32,second=int16},require-close{db=40}' 2>&1 | filecheck %s --check-prefix MIXED
// RUN: npu-opt %s %close -p 'remember,quantize{data=%t.npy effort=quick integer-io},require-close{db=25}' --pass-statistics 2>&1 | filecheck %s --check-prefix QUICK

// The table is written before equalization, so that it fits the model as a later compile finds it.
// CHECK: Statistics Of calibrate
// CHECK: Statistics Of equalize
// CHECK: Statistics Of calibrate
// CHECK: Statistics Of split-inputs
// CHECK: Statistics Of round-weights
// CHECK: Statistics Of insert-quant
// CHECK: @main(%x: tensor<1x2xf32>
// CHECK-NOT: quant.ranges
// CHECK: tf.MatMul {{.*}}"first"
// CHECK-NEXT: tf.Relu
// CHECK-NEXT: quant.qcast {{.*}}i8:f32, {{.*}}:-128>
// CHECK: tf.MatMul {{.*}}"second"
// CHECK-NEXT: return

// MIXED: note: {{.*}} holds only ranges, so equalization, compensated rounding and bias correction are off
// MIXED-NOT: quant.qcast
// MIXED: tf.MatMul %x, %w {{.*}}"first"
// MIXED: quant.qcast {{.*}}i16:f32

// QUICK-NOT: {{equalize|split-inputs|round-weights}}
// QUICK: @main(%{{.*}}i8:f32{{.*}}) -> tensor<1x2x!quant.uniform<i8:f32
func.func @main(%x: tensor<1x2xf32> {npu.name = "x"}) -> tensor<1x2xf32> {
  %w = tf.Const dense<[0.5, 0.1, -0.3, 0.25]> : tensor<2x2xf32>
  %v = tf.Const dense<[1.0, -0.7, 0.2, 0.9]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : tensor<1x2xf32> loc("first")
  %r = tf.Relu %h : tensor<1x2xf32> loc("relu")
  %y = tf.MatMul %r, %v : tensor<1x2xf32> loc("second")
  return %y : tensor<1x2xf32>
}
