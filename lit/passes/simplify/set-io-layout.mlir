// RUN: npu-opt %s -p 'set-io-layout{inputs=1 outputs=4}' | filecheck %s

// CHECK-LABEL: @image
// CHECK-SAME: tensor<1x5x6x3xf32>{{.*}} -> tensor<1x5x6x4xf32>
// CHECK-NOT: tf.Transpose
// CHECK: return
func.func @image(%x: tensor<1x3x5x6xf32> {npu.name = "x"}) -> tensor<1x3x5x6xf32> {
  %y = tf.Exp %x : tensor<1x3x5x6xf32> loc("secret")
  return %y : tensor<1x3x5x6xf32>
}

// CHECK-LABEL: @no_image
// CHECK-SAME: tensor<2x3xf32>{{.*}} -> tensor<2x3xf32>
func.func @no_image(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = tf.Exp %x : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @camera_bytes
// CHECK-SAME: tensor<1x3x5x6xui8>{{.*}} -> tensor<1x5x6x4xf32>
func.func @camera_bytes(%x: tensor<1x3x5x6xui8>) -> tensor<1x3x5x6xf32> {
  %y = tf.Cast %x : tensor<1x3x5x6xf32>
  return %y : tensor<1x3x5x6xf32>
}

// A state keeps its layout, even where its next value is an output too.
// CHECK-LABEL: @output_feeds_a_state
// CHECK-SAME: %h: tensor<1x3x5x6xf32>{{.*}} -> (tensor<1x3x5x6xf32>, tensor<1x5x6x4xf32>)
!image = tensor<1x3x5x6xf32>
func.func @output_feeds_a_state(%x: !image, %h: !image {npu.next = 0 : i64}) -> (!image, !image) {
  %y = tf.AddV2 %x, %h : !image
  return %y, %y : !image, !image
}
