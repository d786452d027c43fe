// RUN: npu-opt %s --deepen-masks --check-numerics | filecheck %s

!scores = tensor<2x3xf32>
!steps = tensor<2x3x!quant.uniform<i8:f32, 1.0>>

// CHECK-LABEL: @in_floats
// CHECK: tf.Const dense<[0.0, 0.0, -1.6777216e+07]>
// CHECK-NOT: npu.mask
func.func @in_floats(%x: !scores) -> !scores {
  %mask = tf.Const dense<[0.0, 0.0, -128.0]> : tensor<3xf32>
  %masked = tf.AddV2 %x, %mask {npu.mask = array<i64: 1, 128, 16777216>} : !scores
  %p = tf.Softmax %masked {axes = [1]} : !scores
  return %p : !scores
}

// CHECK-LABEL: @rounded_scores
// CHECK: tf.Const dense<[0.0, 0.0, -128.0]>
// CHECK-NOT: npu.mask
func.func @rounded_scores(%x: !scores) -> !scores {
  %mask = tf.Const dense<[0.0, 0.0, -128.0]> : tensor<3xf32>
  %masked = tf.AddV2 %x, %mask {npu.mask = array<i64: 1, 128, 16777216>} : !scores
  %steps = quant.qcast %masked : !steps
  %rounded = quant.dcast %steps : !scores
  %p = tf.Softmax %rounded {axes = [1]} : !scores
  return %p : !scores
}

// CHECK-LABEL: @rounded_switch
// CHECK: tf.Const dense<-128.0>
// CHECK-NOT: npu.mask
func.func @rounded_switch(%x: !scores, %hides: !steps) -> !scores {
  %depth = tf.Const dense<-128.0> : tensor<f32>
  %switch = quant.dcast %hides : !scores
  %mask = tf.Mul %switch, %depth {npu.mask = array<i64: 1, 128, 16777216>} : !scores
  %masked = tf.AddV2 %x, %mask : !scores
  %p = tf.Softmax %masked {axes = [1]} : !scores
  return %p : !scores
}
