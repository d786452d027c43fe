// RUN: npu-opt %s --simplify --check-numerics | filecheck %s

// A layer as ONNX spells it. Only once the transposes are gone can the batch norm fold.
// CHECK-LABEL: @channels_first
// CHECK-NOT: {{tf.(Transpose|Mul|AddV2|PadV2)}}
// CHECK: tf.Conv2D %x, {{.*}}padding = [1, 1, 0, 0]
// CHECK-NEXT: tf.Relu
// CHECK-NEXT: return
func.func @channels_first(%x: tensor<1x3x3x2xf32>) -> tensor<1x5x3x2xf32> {
  %w = tf.Const dense<[1.0, 2.0, -3.0, 4.0]> : tensor<1x1x2x2xf32>
  %gain = tf.Const dense<[0.5, 2.0]> : tensor<2x1x1xf32>
  %shift = tf.Const dense<[1.0, -1.0]> : tensor<2x1x1xf32>
  %p = tf.PadV2 %x {before = [0, 1, 0, 0], after = [0, 1, 0, 0]} : tensor<1x5x3x2xf32>
  %c = tf.Conv2D %p, %w : tensor<1x5x3x2xf32>
  %t = tf.Transpose %c {perm = [0, 3, 1, 2]} : tensor<1x2x5x3xf32>
  %m = tf.Mul %t, %gain : tensor<1x2x5x3xf32>
  %a = tf.AddV2 %m, %shift : tensor<1x2x5x3xf32>
  %r = tf.Relu %a : tensor<1x2x5x3xf32>
  %y = tf.Transpose %r {perm = [0, 2, 3, 1]} : tensor<1x5x3x2xf32>
  return %y : tensor<1x5x3x2xf32>
}

// The activation is recognized before its last factor could fold into the next layer.
// CHECK-LABEL: @activation_before_a_layer
// CHECK: tf.HardSwish %x
// CHECK-NEXT: tf.MatMul
func.func @activation_before_a_layer(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %three = tf.Const dense<3.0> : tensor<f32>
  %six = tf.Const dense<6.0> : tensor<f32>
  %w = tf.Const dense<[1.0, 2.0, -3.0, 4.0]> : tensor<2x2xf32>
  %moved = tf.AddV2 %x, %three : tensor<1x2xf32>
  %ramp = tf.Relu6 %moved : tensor<1x2xf32>
  %product = tf.Mul %x, %ramp : tensor<1x2xf32>
  %h = tf.RealDiv %product, %six : tensor<1x2xf32>
  %y = tf.MatMul %h, %w : tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// The two types differ only in their bounds, so the second cast still does something.
// CHECK-LABEL: @narrower_bounds
// CHECK-NEXT: quant.dcast
// CHECK-NEXT: quant.qcast
func.func @narrower_bounds(%x: tensor<8x!quant.uniform<i8:f32, 0.5>>) -> tensor<8x!quant.uniform<i4:f32, 0.5>> {
  %real = quant.dcast %x : tensor<8xf32>
  %y = quant.qcast %real : tensor<8x!quant.uniform<i4:f32, 0.5>>
  return %y : tensor<8x!quant.uniform<i4:f32, 0.5>>
}
