// RUN: npu-opt %s | npu-opt | filecheck %s
// RUN: npu-opt %s --print-op-generic | npu-opt | filecheck %s
// RUN: npu-opt %s --print-op-generic | filecheck %s --check-prefix=GENERIC

// CHECK-LABEL: @constants
// CHECK-NEXT: tf.Const dense<[inf, -inf, nan, -0.0, 1.0e-45]> : tensor<5xf32>
// CHECK-NEXT: tf.Const dense<[true, false]> : tensor<2xi1>
// CHECK-NEXT: tf.Const dense<[7, 7]> : tensor<2xi64>
func.func @constants() -> (tensor<5xf32>, tensor<2xi1>, tensor<2xi64>) {
  %a = tf.Const dense<[inf, -inf, nan, -0.0, 1.0e-45]> : tensor<5xf32>
  %b = tf.Const dense<[true, false]> : tensor<2xi1>
  %c = tf.Const dense<7> : tensor<2xi64>
  return %a, %b, %c : tensor<5xf32>, tensor<2xi1>, tensor<2xi64>
}

// Fields that have their default values are left out.
// CHECK-LABEL: @images
// CHECK-NEXT: tf.Conv2D %x, %w, %b {strides = [2, 2], padding = [0, 1, 0, 1]} : tensor<1x4x4x4xf32> loc("conv")
// CHECK-NEXT: tf.ClipByValue %c {max = 1.5} :
// CHECK-NEXT: tf.MaxPool %a {ksize = [3, 3]} :
// CHECK-NEXT: tf.Resize %p {size = [4, 6], method = "nearest"} :
// CHECK-NEXT: tf.ArgMax %r {axes = [3]} : tensor<1x4x6x1xi32>
// GENERIC: "tf.Conv2D"(%x, %w, %b) <{strides = array<i64: 2, 2>, padding = array<i64: 0, 1, 0, 1>}>
func.func @images(%x: tensor<1x8x8x3xf32>, %w: tensor<3x3x3x4xf32>, %b: tensor<4xf32>) -> tensor<1x4x6x1xi32> {
  %c = tf.Conv2D %x, %w, %b {strides = [2, 2], dilations = [1, 1], padding = [0, 1, 0, 1]} : tensor<1x4x4x4xf32> loc("conv")
  %a = tf.ClipByValue %c {min = -inf, max = 1.5} : tensor<1x4x4x4xf32>
  %p = tf.MaxPool %a {ksize = [3, 3]} : tensor<1x2x2x4xf32>
  %r = tf.Resize %p {size = [4, 6], method = "nearest"} : tensor<1x4x6x4xf32>
  %y = tf.ArgMax %r {axes = [3]} : tensor<1x4x6x1xi32>
  return %y : tensor<1x4x6x1xi32>
}

// CHECK-LABEL: @movement
// CHECK-NEXT: tf.StridedSlice %x {begin = [0, 2], strides = [1, -2]} : tensor<2x2xf32>
// CHECK-NEXT: tf.PadV2 %s {before = [1, 0], after = [0, 0], value = -inf} : tensor<3x2xf32>
// CHECK-NEXT: tf.Transpose %p {perm = [1, 0]} : tensor<2x3xf32>
// CHECK-NEXT: tf.ConcatV2 %x, %t {axis = 0} : tensor<4x3xf32>
// CHECK-NEXT: tf.Reshape %c : tensor<12xf32>
func.func @movement(%x: tensor<2x3xf32>) -> tensor<12xf32> {
  %s = tf.StridedSlice %x {begin = [0, 2], strides = [1, -2]} : tensor<2x2xf32>
  %p = tf.PadV2 %s {before = [1, 0], after = [0, 0], value = -inf} : tensor<3x2xf32>
  %t = tf.Transpose %p {perm = [1, 0]} : tensor<2x3xf32>
  %c = tf.ConcatV2 %x, %t {axis = 0} : tensor<4x3xf32>
  %y = tf.Reshape %c : tensor<12xf32>
  return %y : tensor<12xf32>
}

// CHECK-LABEL: @loop
// CHECK-NEXT: %last, %all = tf.For %h, %xs {count = 5, carried = 1} : tensor<2xf32>, tensor<5x2xf32> {
// CHECK: tf.Yield %next, %next
// GENERIC: "tf.For"(%h, %xs) <{count = 5 : i64, carried = 1 : i64}>
func.func @loop(%h: tensor<2xf32>, %xs: tensor<5x2xf32>) -> tensor<5x2xf32> {
  %last, %all = tf.For %h, %xs {count = 5, carried = 1} : tensor<2xf32>, tensor<5x2xf32> {
  ^bb0(%sum: tensor<2xf32>, %x: tensor<2xf32>):
    %next = tf.AddV2 %sum, %x : tensor<2xf32>
    tf.Yield %next, %next
  }
  return %all : tensor<5x2xf32>
}
