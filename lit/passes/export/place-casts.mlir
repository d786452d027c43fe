// RUN: npu-opt %s --place-casts --check-numerics | filecheck %s

// CHECK-LABEL: @unsigned(
// CHECK-NEXT: quant.qcast %x : {{.*}}<i8:f32, 0.5:2>
func.func @unsigned(%x: tensor<4xf32>) -> tensor<4xf32> {
  %q = quant.qcast %x : tensor<4x!quant.uniform<u8:f32, 0.5:130>>
  %y = quant.dcast %q : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @after_a_reshape(
// CHECK-NEXT: tf.Reshape %x
// CHECK-NEXT: quant.qcast
func.func @after_a_reshape(%x: tensor<4xf32>) -> tensor<2x2xf32> {
  %q = quant.qcast %x : tensor<4x!quant.uniform<i8:f32, 0.5>>
  %r = quant.dcast %q : tensor<4xf32>
  %y = tf.Reshape %r : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @before_a_layer(
// CHECK: tf.MaxPool
// CHECK-NEXT: quant.qcast
// CHECK-NEXT: quant.dcast
// CHECK-NEXT: tf.MatMul
func.func @before_a_layer(%x: tensor<1x4x4x2xf32>, %w: tensor<2x2xf32>) -> tensor<1x2x2x2xf32> {
  %q = quant.qcast %x : tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5>>
  %r = quant.dcast %q : tensor<1x4x4x2xf32>
  %p = tf.MaxPool %r {ksize = [2, 2], strides = [2, 2]} : tensor<1x2x2x2xf32>
  %y = tf.MatMul %p, %w : tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @padding_off_the_steps(
// CHECK-NEXT: quant.qcast %x
// CHECK-NEXT: quant.dcast
// CHECK-NEXT: tf.PadV2
func.func @padding_off_the_steps(%x: tensor<4xf32>) -> tensor<5xf32> {
  %q = quant.qcast %x : tensor<4x!quant.uniform<i8:f32, 0.5>>
  %r = quant.dcast %q : tensor<4xf32>
  %y = tf.PadV2 %r {before = [1], after = [0], value = 0.3} : tensor<5xf32>
  return %y : tensor<5xf32>
}
