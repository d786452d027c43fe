// RUN: npu-opt %s --split-transformers --check-numerics | filecheck %s

!q = !quant.uniform<i8:f32, 0.007843138>
!w = !quant.uniform<i8:f32, 0.01>

// Two heads share the keys and values, which lie after their queries.
// CHECK-LABEL: @attention
// CHECK-COUNT-2: npu.broadcast
// CHECK: npu.matmul
// CHECK-NEXT: npu.softmax
// CHECK-NEXT: npu.matmul
// CHECK-NEXT: npu.transpose
func.func @attention(%x: tensor<5x16xf32>) -> tensor<1x5x2x4xf32> {
  %y = npu.attention %x, %x, %x {sizes = [1, 2, 1, 5, 5, 4, 4], query_view = [0, 0, 4, 16, 1], key_view = [8, 0, 0, 16, 1], value_view = [12, 0, 0, 16, 1]} : tensor<1x5x2x4xf32>
  return %y : tensor<1x5x2x4xf32>
}

// CHECK-LABEL: @two_layers_on_the_same_tokens
// CHECK: npu.unary %x {function = "gelu"}
// CHECK: npu.reduce
// CHECK-NOT: npu.reduce
// CHECK-COUNT-2: npu.conv %
// CHECK-NOT: npu.token
func.func @two_layers_on_the_same_tokens(%x: tensor<3x8xf32>) -> (tensor<3x2xf32>, tensor<3x2x!w>) {
  %w = npu.constant dense<3> : tensor<2x1x1x8x!w>
  %b = npu.constant dense<0> : tensor<2xi32>
  %t = npu.tokenwise %x {function = "gelu", block = 4, least_peak = 1.0e-20} : tensor<3x12x!q>
  %y = npu.token_conv %t, %w, %b {multiplier = dense<0.001> : tensor<2xf32>} : tensor<3x2xf32>
  %z = npu.token_conv %t, %w, %b {multiplier = dense<0.01> : tensor<2xf32>} : tensor<3x2x!w>
  return %y, %z : tensor<3x2xf32>, tensor<3x2x!w>
}

// CHECK-LABEL: @another_norm
// CHECK-NEXT: npu.normalize
// CHECK-NEXT: return
func.func @another_norm(%x: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %y = npu.normalize %x {axes = [1], epsilon = 0.001} : tensor<3x8xf32>
  return %y : tensor<3x8xf32>
}
