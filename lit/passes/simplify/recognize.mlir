// RUN: npu-opt %s --recognize --check-numerics | filecheck %s

!t = tensor<4x3xf32>
!row = tensor<4x1xf32>

// CHECK-LABEL: @hard_swish
// CHECK-NEXT: tf.HardSwish %x {{.*}}"add"{{.*}}"relu6"{{.*}}"mul"{{.*}}"div"
// CHECK-NEXT: return
func.func @hard_swish(%x: !t) -> !t {
  %three = tf.Const dense<3.0> : tensor<f32>
  %six = tf.Const dense<6.0> : tensor<f32>
  %a = tf.AddV2 %x, %three : !t loc("add")
  %r = tf.Relu6 %a : !t loc("relu6")
  %m = tf.Mul %x, %r : !t loc("mul")
  %y = tf.RealDiv %m, %six : !t loc("div")
  return %y : !t
}

// Keras's old hard sigmoid has a slope of 0.2, not a sixth.
// CHECK-LABEL: @other_slope
// CHECK-NOT: tf.HardSwish
func.func @other_slope(%x: !t) -> !t {
  %slope = tf.Const dense<0.2> : tensor<f32>
  %half = tf.Const dense<0.5> : tensor<f32>
  %m = tf.Mul %x, %slope : !t
  %a = tf.AddV2 %m, %half : !t
  %gate = tf.ClipByValue %a {min = 0.0, max = 1.0} : !t
  %y = tf.Mul %x, %gate : !t
  return %y : !t
}

// CHECK-LABEL: @swish
// CHECK-NEXT: tf.Swish %x
// CHECK-NEXT: tf.ClipByValue
func.func @swish(%x: !t) -> !t {
  %gate = tf.Sigmoid %x : !t
  %m = tf.Mul %gate, %x : !t
  %y = tf.ClipByValue %m {max = 1000.0} : !t
  return %y : !t
}

// CHECK-LABEL: @gate_of_another
// CHECK-NOT: tf.Swish
func.func @gate_of_another(%x: !t, %other: !t) -> !t {
  %gate = tf.Sigmoid %other : !t
  %y = tf.Mul %gate, %x : !t
  return %y : !t
}

// CHECK-LABEL: @rounded_gate
// CHECK-NOT: tf.Swish
func.func @rounded_gate(%x: !t) -> !t {
  %s = tf.Sigmoid %x : !t
  %q = quant.qcast %s : tensor<4x3x!quant.uniform<i16:f32, 3.0e-5>>
  %gate = quant.dcast %q : !t
  %y = tf.Mul %gate, %x : !t
  return %y : !t
}

// CHECK-LABEL: @gelu
// CHECK-NEXT: tf.Gelu %x
// CHECK-NEXT: return
func.func @gelu(%x: !t) -> !t {
  %root = tf.Const dense<1.4142135> : tensor<f32>
  %one = tf.Const dense<1.0> : tensor<f32>
  %half = tf.Const dense<0.5> : tensor<f32>
  %d = tf.RealDiv %x, %root : !t
  %e = tf.Erf %d : !t
  %a = tf.AddV2 %e, %one : !t
  %h = tf.Mul %half, %x : !t
  %y = tf.Mul %h, %a : !t
  return %y : !t
}

// CHECK-LABEL: @leaky_relu
// CHECK-NEXT: tf.LeakyRelu %x {alpha = 0.125}
func.func @leaky_relu(%x: !t) -> !t {
  %slope = tf.Const dense<0.125> : tensor<f32>
  %m = tf.Mul %x, %slope : !t
  %y = tf.Maximum %m, %x : !t
  return %y : !t
}

// CHECK-LABEL: @prelu
// CHECK-NEXT: %[[SLOPES:.*]] = tf.Const dense<[0.5, -0.25, 2.0]>
// CHECK-NEXT: tf.PRelu %x, %[[SLOPES]]
func.func @prelu(%x: !t) -> !t {
  %slopes = tf.Const dense<[-0.5, 0.25, -2.0]> : tensor<3xf32>
  %above = tf.Relu %x : !t
  %n = tf.Neg %x : !t
  %below = tf.Relu %n : !t
  %m = tf.Mul %slopes, %below : !t
  %y = tf.AddV2 %above, %m : !t
  return %y : !t
}

// With a slope above one, the maximum bends the other side.
// CHECK-LABEL: @steep_maximum
// CHECK: tf.Maximum
func.func @steep_maximum(%x: !t) -> !t {
  %slopes = tf.Const dense<[0.5, 0.25, 2.0]> : tensor<3xf32>
  %m = tf.Mul %x, %slopes : !t
  %y = tf.Maximum %m, %x : !t
  return %y : !t
}

// CHECK-LABEL: @layer_norm
// CHECK-NEXT: tf.LayerNorm %x {axes = [1], epsilon = 0.125}
// CHECK-NEXT: return
func.func @layer_norm(%x: !t) -> !t {
  %epsilon = tf.Const dense<0.125> : tensor<f32>
  %mean = tf.Mean %x {axes = [1]} : !row
  %centred = tf.Sub %x, %mean : !t
  %squares = tf.Square %centred : !t
  %variance = tf.Mean %squares {axes = [1]} : !row
  %padded = tf.AddV2 %variance, %epsilon : !row
  %deviation = tf.Sqrt %padded : !row
  %y = tf.RealDiv %centred, %deviation : !t
  return %y : !t
}

// CHECK-LABEL: @variance_over_other_axes
// CHECK-NOT: tf.LayerNorm
func.func @variance_over_other_axes(%x: !t) -> !t {
  %mean = tf.Mean %x {axes = [1]} : !row
  %centred = tf.Sub %x, %mean : !t
  %squares = tf.Square %centred : !t
  %variance = tf.Mean %squares {axes = [0]} : tensor<1x3xf32>
  %inverse = tf.Rsqrt %variance : tensor<1x3xf32>
  %y = tf.Mul %centred, %inverse : !t
  return %y : !t
}

// It is the identity everywhere but at NaN.
// CHECK-LABEL: @guard
// CHECK: tf.NotEqual
// CHECK-NEXT: tf.SelectV2
func.func @guard(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = tf.Const dense<0.0> : tensor<f32>
  %is_nan = tf.NotEqual %x, %x : tensor<2xi1>
  %y = tf.SelectV2 %is_nan, %zero, %x : tensor<2xf32>
  return %y : tensor<2xf32>
}

// Unlike a ReLU, it makes zero of NaN.
// CHECK-LABEL: @select_or_zero
// CHECK: tf.Greater
// CHECK-NEXT: tf.SelectV2
func.func @select_or_zero(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = tf.Const dense<0.0> : tensor<f32>
  %is_positive = tf.Greater %x, %zero : tensor<2xi1>
  %y = tf.SelectV2 %is_positive, %x, %zero : tensor<2xf32>
  return %y : tensor<2xf32>
}
