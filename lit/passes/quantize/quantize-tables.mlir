// RUN: npu-opt %s --quantize-tables --lower | filecheck %s

// CHECK-LABEL: @embedding
// CHECK: npu.gather {{.*}} : tensor<1x64x!quant.uniform<i8:f32, 1.0>>
// CHECK: npu.gather {{.*}} : tensor<1x1xf32>
// CHECK-NEXT: npu.binary {{.*}}"mul"
func.func @embedding(%i: tensor<1xi32>) -> tensor<1x2xf32> {
  %t = tf.Const dense<0.5> : tensor<64x64xf32>
  %w = tf.Const dense<1.0> : tensor<64x2xf32>
  %e = tf.GatherV2 %t, %i {axis = 0} : tensor<1x64xf32>
  %y = tf.MatMul %e, %w : tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// CHECK-LABEL: @no_product_follows
// CHECK-NOT: quant.uniform
func.func @no_product_follows(%i: tensor<1xi32>) -> tensor<1x64xf32> {
  %t = tf.Const dense<0.5> : tensor<64x64xf32>
  %e = tf.GatherV2 %t, %i {axis = 0} : tensor<1x64xf32>
  return %e : tensor<1x64xf32>
}

// CHECK-LABEL: @masks
// CHECK-NOT: quant.uniform
func.func @masks(%i: tensor<1xi32>) -> tensor<1x2xf32> {
  %t = tf.Const dense<-10000.0> : tensor<64x64xf32>
  %w = tf.Const dense<1.0> : tensor<64x2xf32>
  %e = tf.GatherV2 %t, %i {axis = 0} : tensor<1x64xf32>
  %y = tf.MatMul %e, %w : tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}
