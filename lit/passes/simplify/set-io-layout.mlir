// RUN: npu-opt %s -p 'set-io-layout{inputs=1 outputs=4}' | filecheck %s
// RUN: npu-opt %s --strip-names | filecheck %s --check-prefix STRIPPED

// CHECK-LABEL: @image
// CHECK-SAME: tensor<1x5x6x3xf32>{{.*}} -> tensor<1x5x6x4xf32>
// CHECK-NOT: tf.Transpose
// CHECK: return
// STRIPPED: npu.name = "x"
// STRIPPED-NOT: loc(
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
