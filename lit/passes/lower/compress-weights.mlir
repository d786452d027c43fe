// RUN: npu-opt %s --compress-weights='bits=4' | npu-opt | filecheck %s
// RUN: npu-opt %s --compress-weights='bits=5 coding=gaussian' | filecheck %s --check-prefix=GAUSSIAN
// RUN: npu-opt %s --compress-weights='layers=conv' 2>&1 | filecheck %s --check-prefix=NONE

// NONE: warning: weight_bits has no effect
// NONE-NOT: npu.compressed_conv

// CHECK-LABEL: @dense
// CHECK: %[[W:.*]] = npu.constant dense<{{\[+}}128, 249]]> : tensor<1x2xui8>
// CHECK: npu.compressed_conv %x, %[[W]], {{.*}}multiplier = dense<[0.5]>{{.*}}weight_bits = 4}
// GAUSSIAN: tensor<1x3xui8>
// GAUSSIAN: npu.compressed_conv {{.*}}codebook = {{.*}}tensor<32xf32>
func.func @dense(%x: tensor<1x1x1x4xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[-4.0, 0.0, 0.5, 3.5]> : tensor<1x1x1x4xf32>
  %b = npu.constant dense<[0.0]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @computed_weights
// CHECK: npu.conv
func.func @computed_weights(%x: tensor<1x1x1x4xf32>, %w: tensor<1x1x1x4xf32>) -> tensor<1x1x1x1xf32> {
  %b = npu.constant dense<[0.0]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}
