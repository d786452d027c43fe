// RUN: npu-opt %s --unpack-weights --check-numerics | filecheck %s

// CHECK-LABEL: @sparse(
// CHECK: 0.0, 1.0, 0.0, 2.0, 3.0, 0.0, 4.0, 0.0
// CHECK-NEXT: npu.conv %x
func.func @sparse(%x: tensor<1x1x1x8xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x1x1x4xf32>
  %b = npu.constant dense<[0.5]> : tensor<1xf32>
  %y = npu.sparse_conv %x, %w, %b {depth = 8, indices = dense<[73]> : tensor<1x1xui8>} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @compressed(
// CHECK: {{-4}}.0, 0.0, 0.5, 3.5
// CHECK-NEXT: npu.conv %x, %{{\w+}}, %b : 
func.func @compressed(%x: tensor<1x1x1x4xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[128, 249]> : tensor<1x2xui8>
  %b = npu.constant dense<[0.5]> : tensor<1xf32>
  %y = npu.compressed_conv %x, %w, %b {multiplier = dense<[0.5]> : tensor<1xf32>, weight_shape = [1, 1, 1, 4], weight_bits = 4} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @plain(
// CHECK-NEXT: npu.conv %
// CHECK-NEXT: return
func.func @plain(%x: tensor<1x1x1x1xf32>, %w: tensor<1x1x1x1xf32>, %b: tensor<1xf32>) -> tensor<1x1x1x1xf32> {
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}
