// RUN: npu-opt %s --lower-to-npu --split-input-file --verify-diagnostics --check-numerics | filecheck %s

// CHECK-LABEL: @dense
// CHECK: npu.reshape %x : tensor<1x1x1x2xf32>
// CHECK: npu.constant dense<{{.*}}1.0, 4.0{{.*}}2.0, 5.0{{.*}}> : tensor<3x1x1x2xf32>
// CHECK-NEXT: npu.conv {{.*}} loc("dense")
// CHECK-NEXT: npu.reshape {{.*}} : tensor<1x3xf32>
// CHECK-NEXT: npu.convert {{.*}} {clamp = [0.0, 6.0]} {{.*}} loc("relu")
func.func @dense(%x: tensor<1x2xf32>) -> tensor<1x3xf32> {
  %w = tf.Const dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %d = tf.MatMul %x, %w : tensor<1x3xf32> loc("dense")
  %y = tf.Relu6 %d : tensor<1x3xf32> loc("relu")
  return %y : tensor<1x3xf32>
}

// -----

// Each phase of the stride becomes a channel of one plain convolution.
// CHECK-LABEL: @transposed
// CHECK: npu.conv {{.*}} : tensor<1x3x3x4xf32>
// CHECK: npu.transpose
func.func @transposed(%x: tensor<1x3x3x2xf32>) -> tensor<1x6x6x1xf32> {
  %w = tf.Const dense<1.0> : tensor<2x2x2x1xf32>
  %y = tf.Conv2DBackpropInput %x, %w {strides = [2, 2]} : tensor<1x6x6x1xf32>
  return %y : tensor<1x6x6x1xf32>
}

// -----

// CHECK-LABEL: @axes
// CHECK-NEXT: npu.reduce %x {axes = [1, 2], function = "mean"}
// CHECK-NEXT: %[[T:.*]] = npu.transpose %x {perm = [0, 2, 1]}
// CHECK-NEXT: npu.reduce %[[T]] {axes = [0, 1], function = "max"}
func.func @axes(%x: tensor<2x3x4xf32>) -> (tensor<2x1x1xf32>, tensor<1x3x1xf32>) {
  %adjacent = tf.Mean %x {axes = [1, 2]} : tensor<2x1x1xf32>
  %apart = tf.Max %x {axes = [0, 2]} : tensor<1x3x1xf32>
  return %adjacent, %apart : tensor<2x1x1xf32>, tensor<1x3x1xf32>
}

// -----

// CHECK-LABEL: @lowered_already
// CHECK-NEXT: %y = npu.unary %x {function = "exp"}
// CHECK-NEXT: return
func.func @lowered_already(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = npu.unary %x {function = "exp"} : tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @integers
// CHECK-NEXT: npu.unary %x {function = "neg"} : tensor<2xi64>
// CHECK-NEXT: npu.binary {{.*}} {function = "pow"} : tensor<2xi64>
// CHECK-NEXT: npu.constant dense<0> : tensor<i64>
// CHECK-NEXT: npu.binary {{.*}} {function = "max"} : tensor<2xi64>
// CHECK-NEXT: return
func.func @integers(%x: tensor<2xi64>) -> tensor<2xi64> {
  %negative = tf.Neg %x : tensor<2xi64>
  %power = tf.Pow %negative, %x : tensor<2xi64>
  %y = tf.Relu %power : tensor<2xi64>
  return %y : tensor<2xi64>
}

// -----

// CHECK-LABEL: @groups
// CHECK: npu.depthwise {{.*}}strides = [2, 1], padding = [1, 0, 1, 1]
// CHECK: npu.conv {{.*}}dilations = [2, 2]
func.func @groups(%x: tensor<1x4x4x2xf32>) -> tensor<1x2x2x4xf32> {
  %d = tf.Const dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]> : tensor<2x2x1x2xf32>
  %w = tf.Const dense<[1.0, -2.0, 3.0, -4.0, 5.0, -6.0, 7.0, -8.0]> : tensor<1x2x1x4xf32>
  %h = tf.DepthwiseConv2dNative %x, %d {strides = [2, 1], padding = [1, 0, 1, 1]} : tensor<1x2x5x2xf32>
  %y = tf.Conv2D %h, %w {strides = [1, 2], dilations = [2, 2]} : tensor<1x2x2x4xf32>
  return %y : tensor<1x2x2x4xf32>
}

// -----

// CHECK-LABEL: @loop
// CHECK-NEXT: npu.for %h, %xs {count = 3, carried = 1}
// CHECK: npu.binary
// CHECK-NEXT: npu.yield
func.func @loop(%h: tensor<2xf32>, %xs: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %last, %all = tf.For %h, %xs {count = 3, carried = 1} : tensor<2xf32>, tensor<3x2xf32> {
  ^bb0(%total: tensor<2xf32>, %x: tensor<2xf32>):
    %next = tf.AddV2 %total, %x : tensor<2xf32>
    tf.Yield %next, %next
  }
  return %all : tensor<3x2xf32>
}

// -----

// Narrow types become whole bytes. Inputs and casts are clamped; constants need not be.
// CHECK-LABEL: @narrow_storage(%x: tensor<2x!quant.uniform<i8:f32, 0.5>>)
// CHECK-NEXT: npu.convert %x {clamp = [-127.0, 127.0]}
// CHECK-NOT: clamp
// CHECK: npu.binary
// CHECK-NEXT: npu.convert {{.*}}i8:f32, 4.0:-120>
// CHECK-NEXT: npu.convert {{.*}} {clamp = [-128.0, -113.0]}
// CHECK-NEXT: npu.convert {{.*}}u8:f32, 4.0:8>
!q = tensor<2x!quant.uniform<u4:f32, 4.0:8>>
func.func @narrow_storage(%x: tensor<2x!quant.uniform<i8<-127:127>:f32, 0.5>>) -> !q {
  %stored = tf.Const dense<[-8, 7]> : tensor<2x!quant.uniform<i4:f32:0, {0.5, 0.25}>>
  %w = quant.dcast %stored : tensor<2xf32>
  %real = quant.dcast %x : tensor<2xf32>
  %product = tf.Mul %real, %w : tensor<2xf32>
  %y = quant.qcast %product : !q
  return %y : !q
}

// -----

func.func @activations_by_channel(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{only weights can have a scale for each channel}}
  %q = quant.qcast %x : tensor<2x!quant.uniform<i4:f32:0, {0.5, 0.25}>>
  %y = quant.dcast %q : tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

func.func @computed_transposed_filter(%x: tensor<1x3x3x2xf32>, %w: tensor<2x2x2x1xf32>) -> tensor<1x6x6x1xf32> {
  // expected-error @below {{the filter and bias must be constant}}
  %y = tf.Conv2DBackpropInput %x, %w {strides = [2, 2]} : tensor<1x6x6x1xf32>
  return %y : tensor<1x6x6x1xf32>
}
