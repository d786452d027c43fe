// RUN: %python %S/../Inputs/make_samples.py %t.npy 1,1,1 -2,-2,-2 4,4,4 1,1,1 -2,-2,-2 4,4,4
// RUN: npu-opt %s %close -p 'remember,round-weights{data=%t.npy tries=1},require-close{db=35}' | filecheck %s
// RUN: npu-opt %s -p 'round-weights{data=%t.npy compensate=false layer-precision=spared=fp32}' | filecheck %s --check-prefix BIAS

!row = tensor<1x3xf32>
!one = tensor<1x1xf32>

// The inputs are equal, so the last weight makes up for the one before it. Or else the bias does.
// CHECK-LABEL: @compensated
// CHECK: tf.Const dense<{{.*}}[127], [10], [11]
// BIAS-LABEL: @compensated
// BIAS: tf.Const dense<{{.*}}[127], [10], [10]
// BIAS: tf.Const dense<{{\[?}}0.875{{\]?}}>
// BIAS: tf.MatMul %x, %v {{.*}}"spared"
func.func @compensated(%x: !row) -> (!one, !one) {
  %w = tf.Const dense<[127.0, 10.4375, 10.4375]> : tensor<3x1xf32>
  %v = tf.Const dense<[1.0, 2.0, 3.0]> : tensor<3x1xf32>
  %y = tf.MatMul %x, %w : !one
  %z = tf.MatMul %x, %v : !one loc("spared")
  return %y, %z : !one, !one
}

// CHECK-LABEL: @zeros_stay
// CHECK: tf.Const dense<{{.*}}[127], [10], [0]
func.func @zeros_stay(%x: !row) -> !one {
  %w = tf.Const dense<[127.0, 10.49, 0.0]> : tensor<3x1xf32>
  %y = tf.MatMul %x, %w : !one loc("spared")
  return %y : !one
}

// CHECK-LABEL: @shared_weights
// CHECK: %[[W:.*]] = quant.dcast
// CHECK-NOT: quant.dcast
// CHECK: tf.MatMul %x, %[[W]]
// CHECK: tf.MatMul %t, %[[W]]
func.func @shared_weights(%x: !row) -> (!one, !one) {
  %w = tf.Const dense<[127.0, 10.4, 20.6]> : tensor<3x1xf32>
  %t = tf.Tanh %x : !row
  %y = tf.MatMul %x, %w : !one loc("spared")
  %z = tf.MatMul %t, %w : !one
  return %y, %z : !one, !one
}

// CHECK-LABEL: @computed_weights
// CHECK-NOT: quant.dcast
func.func @computed_weights(%x: !row) -> !one {
  %w = tf.Reshape %x : tensor<3x1xf32>
  %y = tf.MatMul %x, %w : !one loc("spared")
  return %y : !one
}

// CHECK-LABEL: @quantized_already
// CHECK-NEXT: tf.Const {{.*}} : tensor<3x1xf32>
func.func @quantized_already(%x: !row) -> tensor<1x1x!quant.uniform<i8:f32, 4.0>> {
  %w = tf.Const dense<[127.0, 10.4, 20.6]> : tensor<3x1xf32>
  %y = tf.MatMul %x, %w : !one loc("spared")
  %q = quant.qcast %y : tensor<1x1x!quant.uniform<i8:f32, 4.0>>
  return %q : tensor<1x1x!quant.uniform<i8:f32, 4.0>>
}
