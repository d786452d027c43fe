// RUN: npu-opt %s %close -p 'remember,compress-weights{bits=4},require-close{db=20}' --split-input-file --verify-diagnostics | filecheck %s
// RUN: npu-opt %s --compress-weights='bits=5 coding=gaussian layers=dense' --split-input-file | filecheck %s --check-prefix=GAUSSIAN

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

// expected-warning @unknown {{weight_bits has no effect}}
// CHECK-LABEL: @computed_weights
// CHECK: npu.conv
func.func @computed_weights(%x: tensor<1x1x1x4xf32>, %w: tensor<1x1x1x4xf32>) -> tensor<1x1x1x1xf32> {
  %b = npu.constant dense<[0.0]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: npu.compressed_depthwise {{.*}}multiplier = dense<[0.5, 1.0]>
// GAUSSIAN-LABEL: @depthwise
// GAUSSIAN: npu.depthwise
func.func @depthwise(%x: tensor<1x2x2x2xf32>) -> tensor<1x1x1x2xf32> {
  %w = npu.constant dense<[-4.0, -8.0, 0.0, 1.0, 0.5, 2.0, 3.5, 7.0]> : tensor<2x2x2xf32>
  %b = npu.constant dense<0.0> : tensor<2xf32>
  %y = npu.depthwise %x, %w, %b : tensor<1x1x1x2xf32>
  return %y : tensor<1x1x1x2xf32>
}

// -----

// CHECK-LABEL: @too_small_or_quantized
// CHECK-COUNT-2: npu.conv
// expected-warning @unknown {{weight_bits has no effect}}
func.func @too_small_or_quantized(%x: tensor<1x1x1x1xf32>, %q: tensor<1x1x1x64x!quant.uniform<i8:f32, 1.0>>) -> (tensor<1x1x1x1xf32>, tensor<1x1x1x1xf32>) {
  %w = npu.constant dense<2.0> : tensor<1x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  %steps = npu.constant dense<2> : tensor<1x1x1x64x!quant.uniform<i8:f32, 1.0>>
  %offset = npu.constant dense<0> : tensor<1xi32>
  %z = npu.conv %q, %steps, %offset {multiplier = dense<1.0> : tensor<1xf32>} : tensor<1x1x1x1xf32>
  return %y, %z : tensor<1x1x1x1xf32>, tensor<1x1x1x1xf32>
}
