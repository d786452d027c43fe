// RUN: npu-opt %s --pack-sparse --check-numerics --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @sparse
// CHECK: %[[W:.*]] = npu.constant dense<{{\[+}}1.0, 2.0, 3.0, 4.0{{]+}}> : tensor<1x1x1x4xf32>
// CHECK: npu.sparse_conv %x, %[[W]], {{.*}}depth = 8, indices = dense<{{\[+}}73]]>
func.func @sparse(%x: tensor<1x1x1x8xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[0.0, 1.0, 0.0, 2.0, 3.0, 0.0, 4.0, 0.0]> : tensor<1x1x1x8xf32>
  %b = npu.constant dense<[0.0]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// Quantized weights are zero at their zero point.
// CHECK-LABEL: @zero_point
// CHECK: npu.constant dense<{{\[+}}1, 0, 3, 4{{]+}}> : tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5:9>>
// CHECK: npu.sparse_conv
func.func @zero_point(%x: tensor<1x1x1x8x!quant.uniform<i8:f32, 1.0>>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[9, 1, 9, 0, 3, 9, 4, 9]> : tensor<1x1x1x8x!quant.uniform<i8:f32, 0.5:9>>
  %b = npu.constant dense<[0]> : tensor<1xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<0.5> : tensor<1xf32>} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// The last group has only three channels, and the first only one weight.
// CHECK-LABEL: @ragged
// CHECK: npu.sparse_conv %x, {{.*}}, %r {{.*}}depth = 7
func.func @ragged(%x: tensor<1x1x1x7xf32>, %r: tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[0.0, 0.0, 0.0, 2.0, 3.0, 0.0, 4.0]> : tensor<1x1x1x7xf32>
  %b = npu.constant dense<[0.5]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b, %r : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// -----

// expected-warning @unknown {{sparsity has no effect}}

// Half of the weights are zero, but not two of every four.
// CHECK-LABEL: @uneven
// CHECK: npu.conv
func.func @uneven(%x: tensor<1x1x1x8xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[0.0, 1.0, 3.0, 2.0, 0.0, 0.0, 4.0, 0.0]> : tensor<1x1x1x8xf32>
  %b = npu.constant dense<[0.0]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// Two values and their indices would be larger.
// CHECK-LABEL: @shallow
// CHECK: npu.conv
func.func @shallow(%x: tensor<1x1x1x2xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[1.0, 2.0]> : tensor<1x1x1x2xf32>
  %b = npu.constant dense<[0.0]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: npu.depthwise
func.func @depthwise(%x: tensor<1x1x1x8xf32>) -> tensor<1x1x1x8xf32> {
  %w = npu.constant dense<[0.0, 1.0, 0.0, 2.0, 3.0, 0.0, 4.0, 0.0]> : tensor<1x1x8xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %y = npu.depthwise %x, %w, %b : tensor<1x1x1x8xf32>
  return %y : tensor<1x1x1x8xf32>
}
