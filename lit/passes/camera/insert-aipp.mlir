// RUN: npu-opt %s -p 'insert-aipp{config=%S/../Inputs/nv12.cfg}' | filecheck %s
// RUN: npu-opt %s -p 'insert-aipp{input-source=resizer:16x12}' | filecheck %s --check-prefix ROI
// RUN: npu-opt %s -p 'insert-aipp{input-source=ddr}' | filecheck %s --check-prefix DDR

// DDR-NOT: npu.aipp

!image = tensor<1x6x8x3xf32>

// CHECK-LABEL: @channels_last(%x: tensor<1x9x8x1xui8>
// CHECK-NEXT: npu.aipp %x {format = "nv12", order = [0, 2, 1], mean = [10.5, 0.0, 0.0], scale = [0.5, 1.0, 1.0]}
// CHECK-NEXT: return
// ROI-LABEL: @channels_last(%x: tensor<1x18x16x1xui8>
// ROI-SAME: tensor<1x4xi32> {npu.name = "input0_roi"}
// ROI-NEXT: npu.aipp %x, %{{.*}} size = [6, 8]}
func.func @channels_last(%x: !image) -> !image {
  return %x : !image
}

// CHECK-LABEL: @channels_first
// CHECK-NEXT: npu.aipp
// CHECK-NEXT: return
func.func @channels_first(%x: tensor<1x3x6x8xf32>) -> !image {
  %y = tf.Transpose %x {perm = [0, 2, 3, 1]} : !image
  return %y : !image
}

// CHECK-LABEL: @arithmetic_joins
// CHECK-NEXT: npu.aipp {{.*}} mean = [12.5, 2.0, 3.0], scale = [0.5, 1.0, 1.0]}
// CHECK-NEXT: return
func.func @arithmetic_joins(%x: !image) -> !image {
  %c = tf.Const dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %y = tf.Sub %x, %c : !image
  return %y : !image
}

// CHECK-LABEL: @image_read_twice
// CHECK: tf.Sub
func.func @image_read_twice(%x: !image) -> (!image, !image) {
  %c = tf.Const dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %y = tf.Sub %x, %c : !image
  return %y, %x : !image, !image
}

// CHECK-LABEL: @constant_for_each_column
// CHECK: tf.Sub
func.func @constant_for_each_column(%x: tensor<1x6x2x3xf32>) -> tensor<1x6x2x3xf32> {
  %c = tf.Const dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %y = tf.Sub %x, %c : tensor<1x6x2x3xf32>
  return %y : tensor<1x6x2x3xf32>
}

// CHECK-LABEL: @quantized_input(%x: tensor<1x9x8x1xui8>
// CHECK-NEXT: npu.aipp
// CHECK-NEXT: quant.qcast {{.*}}i8:f32, 1.0:-128>
!steps = tensor<1x6x8x3x!quant.uniform<i8:f32, 1.0:-128>>
func.func @quantized_input(%x: !steps) -> !steps {
  return %x : !steps
}

// Pixels stand in for an int8 input, but would overstep these bounds.
// CHECK-LABEL: @narrow_rounding_stays
// CHECK: quant.qcast {{.*}}u4:f32, 16.0>
// CHECK: tf.Sub
func.func @narrow_rounding_stays(%x: !image) -> !image {
  %c = tf.Const dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %q = quant.qcast %x : tensor<1x6x8x3x!quant.uniform<u4:f32, 16.0>>
  %real = quant.dcast %q : !image
  %y = tf.Sub %real, %c : !image
  return %y : !image
}

// No mean could undo a scale of zero.
// CHECK-LABEL: @zero_factor
// CHECK: tf.Mul
func.func @zero_factor(%x: !image) -> !image {
  %c = tf.Const dense<[1.0, 0.0, 3.0]> : tensor<3xf32>
  %y = tf.Mul %x, %c : !image
  return %y : !image
}
