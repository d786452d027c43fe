// RUN: npu-opt %s --canonicalize --check-numerics | filecheck %s

// CHECK-LABEL: @constants
// CHECK-NEXT: %[[C:.*]] = tf.Const dense<[3.0, 8.0]>
// CHECK-NEXT: %[[Y:.*]] = tf.Mul %x, %[[C]]
// CHECK-NEXT: return %[[Y]], %[[Y]]
func.func @constants(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %a = tf.Const dense<[1.0, 2.0]> : tensor<2xf32>
  %b = tf.Const dense<[3.0, 4.0]> : tensor<2xf32>
  %zero = tf.Const dense<0.0> : tensor<f32>
  %c = tf.Mul %a, %b : tensor<2xf32>
  %same = tf.AddV2 %zero, %x : tensor<2xf32>
  %dead = tf.Exp %x : tensor<2xf32>
  %y = tf.Mul %c, %same : tensor<2xf32>
  %z = tf.Mul %x, %c : tensor<2xf32>
  return %y, %z : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @large_broadcast_stays
// CHECK: tf.BroadcastTo
func.func @large_broadcast_stays() -> tensor<512x512xf32> {
  %c = tf.Const dense<1.0> : tensor<f32>
  %y = tf.BroadcastTo %c : tensor<512x512xf32>
  return %y : tensor<512x512xf32>
}

// Only one side can lose its broadcast, or the result would shrink.
// CHECK-LABEL: @broadcast_into_binary
// CHECK-NEXT: %[[B:.*]] = tf.BroadcastTo %y
// CHECK-NEXT: tf.Sub %x, %[[B]]
func.func @broadcast_into_binary(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<2x3xf32> {
  %a = tf.BroadcastTo %x : tensor<2x3xf32>
  %b = tf.BroadcastTo %y : tensor<2x3xf32>
  %z = tf.Sub %a, %b : tensor<2x3xf32>
  return %z : tensor<2x3xf32>
}

// CHECK-LABEL: @division
// CHECK: tf.Const dense<0.2>
// CHECK: tf.Mul
// CHECK: tf.RealDiv %n
func.func @division(%x: tensor<2xf32>, %n: tensor<2xi32>) -> (tensor<2xf32>, tensor<2xi32>) {
  %five = tf.Const dense<5.0> : tensor<f32>
  %y = tf.RealDiv %x, %five : tensor<2xf32>
  %two = tf.Const dense<2> : tensor<i32>
  %m = tf.RealDiv %n, %two : tensor<2xi32>
  return %y, %m : tensor<2xf32>, tensor<2xi32>
}

// 41 * (1 / 41) is just under one.
// CHECK-LABEL: @division_before_a_step
// CHECK: tf.RealDiv
// CHECK-NEXT: tf.Relu
// CHECK-NEXT: tf.Floor
func.func @division_before_a_step(%x: tensor<2xf32>) -> tensor<2xf32> {
  %divisor = tf.Const dense<41.0> : tensor<f32>
  %quotient = tf.RealDiv %x, %divisor : tensor<2xf32>
  %positive = tf.Relu %quotient : tensor<2xf32>
  %y = tf.Floor %positive : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @powers
// CHECK: tf.Square
// CHECK-NEXT: tf.Sqrt
// CHECK-NEXT: tf.Reciprocal
// CHECK-NEXT: tf.Pow
func.func @powers(%x: tensor<2xf32>) -> tensor<2xf32> {
  %two = tf.Const dense<2.0> : tensor<f32>
  %half = tf.Const dense<0.5> : tensor<2xf32>
  %minus = tf.Const dense<-1.0> : tensor<f32>
  %mixed = tf.Const dense<[2.0, 3.0]> : tensor<2xf32>
  %a = tf.Pow %x, %two : tensor<2xf32>
  %b = tf.Pow %a, %half : tensor<2xf32>
  %c = tf.Pow %b, %minus : tensor<2xf32>
  %y = tf.Pow %c, %mixed : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @clamps
// CHECK-NEXT: tf.Relu6 %x {{.*}}"low"{{.*}}"high"
// CHECK-NEXT: return
func.func @clamps(%x: tensor<16xf32>) -> tensor<16xf32> {
  %zero = tf.Const dense<0.0> : tensor<f32>
  %six = tf.Const dense<6.0> : tensor<f32>
  %a = tf.Maximum %zero, %x : tensor<16xf32> loc("low")
  %y = tf.Minimum %a, %six : tensor<16xf32> loc("high")
  return %y : tensor<16xf32>
}

// CHECK-LABEL: @disjoint_clamps
// CHECK-NEXT: tf.ClipByValue %x {min = -1.0, max = -1.0}
func.func @disjoint_clamps(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = tf.Relu %x : tensor<4xf32>
  %y = tf.ClipByValue %a {max = -1.0} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @slices
// CHECK-NEXT: %[[S:.*]] = tf.StridedSlice %y {begin = [4], strides = [-4]} : tensor<2xf32>
// CHECK-NEXT: return %[[S]]
func.func @slices(%x: tensor<3xf32>, %y: tensor<5xf32>) -> tensor<2xf32> {
  %c = tf.ConcatV2 %x, %y {axis = 0} : tensor<8xf32>
  %s = tf.StridedSlice %c {begin = [1], strides = [2]} : tensor<4xf32>
  %i = tf.Const dense<[-1, 1]> : tensor<2xi32>
  %g = tf.GatherV2 %s, %i {axis = 0} : tensor<2xf32>
  return %g : tensor<2xf32>
}

// CHECK-LABEL: @slices_stay
// CHECK: tf.ConcatV2
// CHECK: tf.StridedSlice
// CHECK: tf.GatherV2
func.func @slices_stay(%x: tensor<3xf32>, %y: tensor<5xf32>) -> tensor<3xf32> {
  %c = tf.ConcatV2 %x, %y {axis = 0} : tensor<8xf32>
  %s = tf.StridedSlice %c {begin = [1], strides = [1]} : tensor<4xf32>
  %i = tf.Const dense<[0, 1, 3]> : tensor<3xi32>
  %g = tf.GatherV2 %s, %i {axis = 0} : tensor<3xf32>
  return %g : tensor<3xf32>
}

// CHECK-LABEL: @unit_transpose
// CHECK-NEXT: tf.Reshape %x : tensor<6xf32>
// CHECK-NEXT: return
func.func @unit_transpose(%x: tensor<1x2x3xf32>) -> tensor<6xf32> {
  %t = tf.Transpose %x {perm = [1, 0, 2]} : tensor<2x1x3xf32>
  %y = tf.Reshape %t : tensor<6xf32>
  return %y : tensor<6xf32>
}

// CHECK-LABEL: @whole_layer
// CHECK: %[[BIAS:.*]] = tf.Const dense<[1.0, -1.0]>
// CHECK-NEXT: tf.DepthwiseConv2dNative %x, %w, %[[BIAS]] {padding = [0, 0, 1, 0]}
// CHECK-SAME: "conv"{{.*}}"pad"{{.*}}"bias"
// CHECK-NEXT: tf.Relu
// CHECK-NEXT: tf.Reshape
// CHECK-NEXT: return
func.func @whole_layer(%x: tensor<1x1x4x2xf32>) -> tensor<4x2xf32> {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x2x1x2xf32>
  %b = tf.Const dense<[1.0, -1.0]> : tensor<1x2xf32>
  %p = tf.PadV2 %x {before = [0, 0, 1, 0], after = [0, 0, 0, 0]} : tensor<1x1x5x2xf32> loc("pad")
  %c = tf.Conv2D %p, %w : tensor<1x1x4x2xf32> loc("conv")
  %r = tf.Reshape %c : tensor<4x2xf32> loc("squeeze")
  %a = tf.AddV2 %r, %b : tensor<4x2xf32> loc("bias")
  %y = tf.Relu %a : tensor<4x2xf32> loc("act")
  return %y : tensor<4x2xf32>
}

// The padding is not zero, and the constant varies along the width.
// CHECK-LABEL: @layer_stays
// CHECK: tf.PadV2
// CHECK-NEXT: tf.Conv2D %p, %w :
// CHECK-NEXT: tf.AddV2
func.func @layer_stays(%x: tensor<1x1x2x1xf32>) -> tensor<1x1x2x2xf32> {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x2x1x2xf32>
  %b = tf.Const dense<[1.0, -1.0]> : tensor<2x1xf32>
  %p = tf.PadV2 %x {before = [0, 0, 1, 0], after = [0, 0, 0, 0], value = 1.0} : tensor<1x1x3x1xf32>
  %c = tf.Conv2D %p, %w : tensor<1x1x2x2xf32>
  %y = tf.AddV2 %c, %b : tensor<1x1x2x2xf32>
  return %y : tensor<1x1x2x2xf32>
}

!fine = !quant.uniform<i8:f32, 0.25:-3>
!coarse = !quant.uniform<i8:f32, 0.5>

// CHECK-LABEL: @quantized_padding
// CHECK-NOT: tf.PadV2
// CHECK: %w = quant.dcast %stored
// CHECK-NOT: quant.qcast
// CHECK: tf.Conv2D %{{.*}}, %w {padding = [1, 0, 0, 0]}
func.func @quantized_padding(%x: tensor<1x2x1x1x!fine>) -> tensor<1x2x1x1xf32> {
  %stored = tf.Const dense<[1, 2]> : tensor<2x1x1x1x!coarse>
  %w = quant.dcast %stored : tensor<2x1x1x1xf32>
  %a = quant.dcast %x : tensor<1x2x1x1xf32>
  %p = tf.PadV2 %a {before = [0, 1, 0, 0], after = [0, 0, 0, 0]} : tensor<1x3x1x1xf32>
  %q = quant.qcast %p : tensor<1x3x1x1x!fine>
  %d = quant.dcast %q : tensor<1x3x1x1xf32>
  %y = tf.Conv2D %d, %w : tensor<1x2x1x1xf32>
  return %y : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @rounding_stays
// CHECK-NEXT: %a = quant.dcast %x
// CHECK-NEXT: %q = quant.qcast %a
// CHECK-NEXT: %y = quant.dcast %q
// CHECK-NEXT: return %x, %y
func.func @rounding_stays(%x: tensor<8x!fine>) -> (tensor<8x!fine>, tensor<8xf32>) {
  %a = quant.dcast %x : tensor<8xf32>
  %same = quant.qcast %a : tensor<8x!fine>
  %q = quant.qcast %a : tensor<8x!coarse>
  %y = quant.dcast %q : tensor<8xf32>
  return %same, %y : tensor<8x!fine>, tensor<8xf32>
}

// -----

// CHECK-LABEL: @padded_max_pools
// CHECK-NEXT: tf.MaxPool %x {ksize = [3, 3], padding = [0, 1, 0, 1]}
// CHECK-NEXT: tf.PadV2
// CHECK-NEXT: tf.MaxPool
func.func @padded_max_pools(%x: tensor<1x4x4x2xf32>) -> (tensor<1x3x3x2xf32>, tensor<1x3x3x2xf32>) {
  %least = tf.PadV2 %x {before = [0, 0, 0, 0], after = [0, 1, 1, 0], value = -inf} : tensor<1x5x5x2xf32>
  %y = tf.MaxPool %least {ksize = [3, 3]} : tensor<1x3x3x2xf32>
  %zeros = tf.PadV2 %x {before = [0, 0, 0, 0], after = [0, 1, 1, 0]} : tensor<1x5x5x2xf32>
  %z = tf.MaxPool %zeros {ksize = [3, 3]} : tensor<1x3x3x2xf32>
  return %y, %z : tensor<1x3x3x2xf32>, tensor<1x3x3x2xf32>
}
