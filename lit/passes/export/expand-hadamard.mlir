// RUN: npu-opt %s --expand-hadamard --check-numerics | filecheck %s

// CHECK-LABEL: @in_tf
// CHECK: tf.Mul
// CHECK: tf.Const dense<{{\[}}[1.0, 1.0], [1.0, -1.0]]>
// CHECK: tf.MatMul {{.*}} : tensor<6x2xf32>
// CHECK-NOT: tf.Hadamard
func.func @in_tf(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = tf.Hadamard %x {factors = dense<[1.0, -2.0, 3.0, 0.5]> : tensor<4xf32>, block = 2} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @in_npu
// CHECK: npu.matmul {{.*}} : tensor<3x4xf32>
// CHECK-NOT: npu.hadamard
func.func @in_npu(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = npu.hadamard %x {factors = dense<[1.0, -2.0, 3.0, 0.5]> : tensor<4xf32>, block = 4} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @another_transform
// CHECK-NEXT: tf.RFFT
func.func @another_transform(%x: tensor<2x4xf32>) -> tensor<2x1x6xf32> {
  %y = tf.RFFT %x {window = dense<1.0> : tensor<4xf32>, length = 4} : tensor<2x1x6xf32>
  return %y : tensor<2x1x6xf32>
}
