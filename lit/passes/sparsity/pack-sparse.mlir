// RUN: npu-opt %s --pack-sparse | npu-opt | filecheck %s

// CHECK-LABEL: @sparse
// CHECK: %[[W:.*]] = npu.constant dense<{{\[+}}1.0, 2.0, 3.0, 4.0{{]+}}> : tensor<1x1x1x4xf32>
// CHECK: npu.sparse_conv %x, %[[W]], {{.*}}depth = 8, indices = dense<{{\[+}}73]]>
func.func @sparse(%x: tensor<1x1x1x8xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[0.0, 1.0, 0.0, 2.0, 3.0, 0.0, 4.0, 0.0]> : tensor<1x1x1x8xf32>
  %b = npu.constant dense<[0.0]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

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
