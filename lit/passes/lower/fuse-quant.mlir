// RUN: npu-opt %s %close -p 'lower-to-npu,fuse-activations,remember,fuse-quant,require-close{db=25}' --check-numerics --verify-diagnostics | filecheck %s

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
  // expected-remark @below {{stays in floats: it lacks an integer form, or a quantized operand}}
  %c = tf.Conv2D %real, %w : !f
  %y = quant.qcast %c : !q
  return %y : !q
}

// CHECK-LABEL: @two_casts
// CHECK-NEXT: npu.convert %x {factor = [1073741824, 2]} : {{.*}}i16:f32, 0.25>
// CHECK-NEXT: return
func.func @two_casts(%x: !q) -> tensor<1x1x1x2x!quant.uniform<i16:f32, 0.25>> {
  %real = quant.dcast %x : !f
  %y = quant.qcast %real : tensor<1x1x1x2x!quant.uniform<i16:f32, 0.25>>
  return %y : tensor<1x1x1x2x!quant.uniform<i16:f32, 0.25>>
}

// CHECK-LABEL: @first_cast_rounds
// CHECK-NEXT: npu.convert %x : {{.*}}i8:f32, 0.5:-8>
// CHECK-NEXT: npu.convert {{.*}} {factor
func.func @first_cast_rounds(%x: !f) -> tensor<1x1x1x2x!quant.uniform<i16:f32, 0.25>> {
  %coarse = quant.qcast %x : !q
  %real = quant.dcast %coarse : !f
  %y = quant.qcast %real : tensor<1x1x1x2x!quant.uniform<i16:f32, 0.25>>
  return %y : tensor<1x1x1x2x!quant.uniform<i16:f32, 0.25>>
}

// CHECK-LABEL: @parts_of_two_scales
// CHECK-NEXT: %[[Z:.*]] = npu.convert %z {factor
// CHECK-NEXT: npu.concat %x, %[[Z]]
// CHECK-NEXT: return
func.func @parts_of_two_scales(%x: !q, %z: tensor<1x1x1x2x!quant.uniform<i8:f32, 0.3>>) -> tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5:-8>> {
  %first = quant.dcast %x : !f
  %second = quant.dcast %z : !f
  %c = tf.ConcatV2 %first, %second {axis = 3} : tensor<1x1x1x4xf32>
  %y = quant.qcast %c : tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5:-8>>
  return %y : tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5:-8>>
}

// Only the first value is one of the steps.
// CHECK-LABEL: @padding
// CHECK-DAG: npu.pad %x {{.*}}value = 1.5} : tensor<1x1x1x3x!quant
// CHECK-DAG: npu.pad {{.*}}value = 1.25} : tensor<1x1x1x3xf32>
func.func @padding(%x: !q) -> (tensor<1x1x1x3xf32>, tensor<1x1x1x3xf32>) {
  %real = quant.dcast %x : !f
  %on = tf.PadV2 %real {before = [0, 0, 0, 1], after = [0, 0, 0, 0], value = 1.5} : tensor<1x1x1x3xf32>
  %off = tf.PadV2 %real {before = [0, 0, 0, 1], after = [0, 0, 0, 0], value = 1.25} : tensor<1x1x1x3xf32>
  return %on, %off : tensor<1x1x1x3xf32>, tensor<1x1x1x3xf32>
}

// CHECK-LABEL: @float_constant
// CHECK: npu.constant {{.*}}i16:f32
// CHECK-NEXT: npu.binary %x, {{.*}}alignment
// CHECK-NEXT: return
func.func @float_constant(%x: !q) -> !q {
  %c = tf.Const dense<[0.3, -7.1]> : tensor<2xf32>
  %real = quant.dcast %x : !f
  %sum = tf.AddV2 %real, %c : !f
  %y = quant.qcast %sum : !q
  return %y : !q
}

// The kernel writes a scale of its own, from which the result is rescaled.
// CHECK-LABEL: @softmax
// CHECK-NEXT: npu.softmax %x {{.*}}table = {{.*}}i16:f32
// CHECK-NEXT: npu.convert {{.*}}i8:f32, 0.005:-100>
func.func @softmax(%x: !q) -> tensor<1x1x1x2x!quant.uniform<i8:f32, 0.005:-100>> {
  %real = quant.dcast %x : !f
  %s = tf.Softmax %real {axes = [3], beta = 0.05} : !f
  %y = quant.qcast %s : tensor<1x1x1x2x!quant.uniform<i8:f32, 0.005:-100>>
  return %y : tensor<1x1x1x2x!quant.uniform<i8:f32, 0.005:-100>>
}

// This bias has no room in 32 bits.
// CHECK-LABEL: @sums_would_wrap
// CHECK-DAG: %[[X:.*]] = npu.convert %x : {{.*}}i16:f32, 0.5>
// CHECK-DAG: npu.constant dense<[8000000000, 0]> : tensor<2xi64>
// CHECK: npu.conv %[[X]]
func.func @sums_would_wrap(%x: !q) -> !f {
  %stored = tf.Const dense<1> : !w
  %w = quant.dcast %stored : tensor<1x1x2x2xf32>
  %b = tf.Const dense<[1.0e9, 0.0]> : tensor<2xf32>
  %real = quant.dcast %x : !f
  %y = tf.Conv2D %real, %w, %b : !f
  return %y : !f
}

// CHECK-LABEL: @no_casts
// CHECK-NEXT: npu.unary %x {function = "tanh"} : tensor<1x1x1x2xf32>
// CHECK-NEXT: return
func.func @no_casts(%x: !f) -> !f {
  %y = tf.Tanh %x : !f
  return %y : !f
}
