// RUN: npu-opt %s --lower | filecheck %s

!q = tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5:-8>>
!f = tensor<1x1x1x2xf32>
!w = tensor<1x1x2x2x!quant.uniform<i8:f32:3, {0.25, 0.125}>>

// CHECK-LABEL: @conv
// CHECK: npu.constant dense<[8, -32]> : tensor<2xi32>
// CHECK-NEXT: npu.conv %x, {{.*}} {clamp = [-8.0, 4.0], multiplier = dense<[1073741824, 1073741824]> : tensor<2xi32>, shift = dense<[-1, -2]> : tensor<2xi8>} {{.*}}["conv", "relu"]
// CHECK-NEXT: return
func.func @conv(%x: !q) -> !q {
  %stored = tf.Const dense<1> : !w
  %w = quant.dcast %stored : tensor<1x1x2x2xf32>
  %b = tf.Const dense<[1.0, -2.0]> : tensor<2xf32>
  %real = quant.dcast %x : !f
  %c = tf.Conv2D %real, %w, %b : !f loc("conv")
  %r = tf.Relu6 %c : !f loc("relu")
  %y = quant.qcast %r : !q
  return %y : !q
}

// CHECK-LABEL: @floats_from_the_sums
// CHECK: npu.conv %x, {{.*}} {multiplier = dense<[0.125, 0.0625]> : tensor<2xf32>} : tensor<1x1x1x2xf32>
func.func @floats_from_the_sums(%x: !q) -> !f {
  %stored = tf.Const dense<1> : !w
  %w = quant.dcast %stored : tensor<1x1x2x2xf32>
  %real = quant.dcast %x : !f
  %y = tf.Conv2D %real, %w : !f
  return %y : !f
}

// CHECK-LABEL: @chain
// CHECK-NEXT: npu.lookup %x {{.*}}["gate", "product"]
// CHECK-NEXT: return
func.func @chain(%x: !q) -> !q {
  %real = quant.dcast %x : !f
  %s = tf.Softplus %real : !f loc("gate")
  %m = tf.Mul %real, %s : !f loc("product")
  %y = quant.qcast %m : !q
  return %y : !q
}

// CHECK-LABEL: @moves
// CHECK-NEXT: npu.concat %x, %x {axis = 3} : tensor<1x1x1x4x!quant
// CHECK-NEXT: return
func.func @moves(%x: !q) -> tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5:-8>> {
  %real = quant.dcast %x : !f
  %c = tf.ConcatV2 %real, %real {axis = 3} : tensor<1x1x1x4xf32>
  %y = quant.qcast %c : tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5:-8>>
  return %y : tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5:-8>>
}

// Float weights leave the product in floats.
// CHECK-LABEL: @float_weights
// CHECK: npu.convert %x : tensor<1x1x1x2xf32>
// CHECK: npu.conv %{{\w+}}, %{{\w+}}, %{{\w+}} : tensor<1x1x1x2xf32>
// CHECK-NEXT: npu.convert
func.func @float_weights(%x: !q) -> !q {
  %w = tf.Const dense<0.3> : tensor<1x1x2x2xf32>
  %real = quant.dcast %x : !f
  %c = tf.Conv2D %real, %w : !f
  %y = quant.qcast %c : !q
  return %y : !q
}
