// RUN: npu-opt %s --sink-transposes --check-numerics | filecheck %s

!nhwc = tensor<1x2x3x4xf32>
!nchw = tensor<1x4x2x3xf32>
!int8 = !quant.uniform<i8:f32, 0.25>

// CHECK-LABEL: @cancel
// CHECK-NOT: tf.Transpose
// CHECK: tf.Const {{.*}} : tensor<1x1x1x4xf32>
// CHECK-NOT: tf.Transpose
// CHECK: tf.Softmax {{.*}} {axes = [3]} : tensor<1x2x3x4xf32> loc("softmax")
// CHECK-NOT: tf.Transpose
func.func @cancel(%x: !nhwc) -> !nhwc {
  %scale = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4x1x1xf32>
  %t = tf.Transpose %x {perm = [0, 3, 1, 2]} : !nchw
  %m = tf.Mul %t, %scale : !nchw
  %q = quant.qcast %m : tensor<1x4x2x3x!int8>
  %d = quant.dcast %q : !nchw
  %a = tf.AddV2 %d, %t : !nchw
  %s = tf.Softmax %a {axes = [1]} : !nchw loc("softmax")
  %y = tf.Transpose %s {perm = [0, 2, 3, 1]} : !nhwc
  return %y : !nhwc
}

// CHECK-LABEL: @pooled_away
// CHECK-NEXT: tf.Mean %x {axes = [1, 2]}
// CHECK-NEXT: tf.Reshape
// CHECK-NEXT: return
func.func @pooled_away(%x: !nhwc) -> tensor<1x4x1x1xf32> {
  %t = tf.Transpose %x {perm = [0, 3, 1, 2]} : !nchw
  %y = tf.Mean %t {axes = [2, 3]} : tensor<1x4x1x1xf32>
  return %y : tensor<1x4x1x1xf32>
}

// CHECK-LABEL: @channel_shuffle
// CHECK-NEXT: tf.Reshape %x : tensor<1x2x3x2x2xf32>
// CHECK-NEXT: tf.Transpose {{.*}} {perm = [0, 1, 2, 4, 3]}
// CHECK-NEXT: tf.Reshape {{.*}} : tensor<1x2x3x4xf32>
// CHECK-NEXT: return
func.func @channel_shuffle(%x: !nhwc) -> !nhwc {
  %t = tf.Transpose %x {perm = [0, 3, 1, 2]} : !nchw
  %split = tf.Reshape %t : tensor<1x2x2x2x3xf32>
  %swapped = tf.Transpose %split {perm = [0, 2, 1, 3, 4]} : tensor<1x2x2x2x3xf32>
  %merged = tf.Reshape %swapped : !nchw
  %y = tf.Transpose %merged {perm = [0, 2, 3, 1]} : !nhwc
  return %y : !nhwc
}

// CHECK-LABEL: @flatten_into_dense
// CHECK-NEXT: tf.Reshape %x
// CHECK-NEXT: tf.Const dense<{{.*}}[1.0], [4.0], [2.0], [5.0], [3.0], [6.0]
// CHECK-NEXT: tf.MatMul
func.func @flatten_into_dense(%x: tensor<1x3x2xf32>) -> tensor<1x1xf32> {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : tensor<6x1xf32>
  %t = tf.Transpose %x {perm = [0, 2, 1]} : tensor<1x2x3xf32>
  %flat = tf.Reshape %t : tensor<1x6xf32>
  %y = tf.MatMul %flat, %w : tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}

// CHECK-LABEL: @where_it_is_smallest
// CHECK-NEXT: tf.StridedSlice %x
// CHECK-NEXT: tf.Transpose {{.*}} : tensor<1x2x2x3xf32>
// CHECK-NEXT: tf.PadV2
func.func @where_it_is_smallest(%x: !nhwc) -> tensor<1x9x2x3xf32> {
  %t = tf.Transpose %x {perm = [0, 3, 1, 2]} : !nchw
  %s = tf.StridedSlice %t {begin = [0, 1, 0, 0], strides = [1, 1, 1, 1]} : tensor<1x2x2x3xf32>
  %y = tf.PadV2 %s {before = [0, 7, 0, 0], after = [0, 0, 0, 0]} : tensor<1x9x2x3xf32>
  return %y : tensor<1x9x2x3xf32>
}

// Sinking would make two transposes of one.
// CHECK-LABEL: @two_readers
// CHECK: tf.Transpose
// CHECK-NOT: tf.Transpose
func.func @two_readers(%x: !nhwc) -> (!nchw, !nchw) {
  %r = tf.Relu %x : !nhwc
  %t = tf.Transpose %r {perm = [0, 3, 1, 2]} : !nchw
  %a = tf.Tanh %t : !nchw
  %b = tf.Sigmoid %t : !nchw
  return %a, %b : !nchw, !nchw
}

// CHECK-LABEL: @other_side_is_not_free
// CHECK-NEXT: %t = tf.Transpose %x
// CHECK-NEXT: tf.AddV2 %t, %other
// CHECK-NEXT: return
func.func @other_side_is_not_free(%x: !nhwc, %other: !nchw) -> !nchw {
  %t = tf.Transpose %x {perm = [0, 3, 1, 2]} : !nchw
  %y = tf.AddV2 %t, %other : !nchw
  return %y : !nchw
}

// CHECK-LABEL: @depends_on_order
// CHECK-NEXT: tf.Transpose
// CHECK-NEXT: tf.MaxPool
// CHECK-NEXT: tf.Transpose
func.func @depends_on_order(%x: !nchw) -> tensor<1x4x2x2xf32> {
  %t = tf.Transpose %x {perm = [0, 2, 3, 1]} : !nhwc
  %p = tf.MaxPool %t {ksize = [1, 2]} : tensor<1x2x2x4xf32>
  %y = tf.Transpose %p {perm = [0, 3, 1, 2]} : tensor<1x4x2x2xf32>
  return %y : tensor<1x4x2x2xf32>
}

// CHECK-LABEL: @keys_stay_as_they_are
// CHECK: tf.BatchMatMulV2 %keys,
func.func @keys_stay_as_they_are(%q: tensor<2x1x8xf32>, %keys: tensor<2x64x8xf32>) -> tensor<2x1x64xf32> {
  %t = tf.Transpose %keys {perm = [0, 2, 1]} : tensor<2x8x64xf32>
  %y = tf.BatchMatMulV2 %q, %t : tensor<2x1x64xf32>
  return %y : tensor<2x1x64xf32>
}

// CHECK-LABEL: @as_many_queries_as_keys
// CHECK: tf.BatchMatMulV2 %q,
func.func @as_many_queries_as_keys(%q: tensor<2x9x8xf32>, %keys: tensor<2x9x8xf32>) -> tensor<2x9x9xf32> {
  %t = tf.Transpose %keys {perm = [0, 2, 1]} : tensor<2x8x9xf32>
  %y = tf.BatchMatMulV2 %q, %t : tensor<2x9x9xf32>
  return %y : tensor<2x9x9xf32>
}
