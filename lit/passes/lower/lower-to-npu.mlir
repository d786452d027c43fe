// RUN: npu-opt %s --lower-to-npu --split-input-file --verify-diagnostics | filecheck %s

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
