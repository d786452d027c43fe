// RUN: npu-opt %s --pack-int4 --check-numerics --split-input-file --verify-diagnostics | filecheck %s

!x = tensor<1x1x1x3x!quant.uniform<i8:f32, 1.0:5>>
!w = tensor<1x1x1x3x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: @by_channel
// CHECK: npu.constant dense<{{\[+}}120, 15{{]+}}> : tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>>
// CHECK: npu.int4_conv {{.*}}depth = 3}
func.func @by_channel(%x: !x) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[-8, 7, -1]> : !w
  %b = npu.constant dense<[0]> : tensor<1xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<0.5> : tensor<1xf32>} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// 96 is eight times the common divisor, so the factor is negative.
// CHECK-LABEL: @in_blocks
// CHECK: npu.int4_conv {{.*}}depth = 4, factors = dense<{{\[*}}-12
func.func @in_blocks(%x: tensor<1x1x1x4x!quant.uniform<i8:f32, 1.0>>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[96, -84, 12, 0]> : tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5>>
  %b = npu.constant dense<[0]> : tensor<1xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<0.5> : tensor<1xf32>} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// -----

// expected-warning @unknown {{weight_bits has no effect}}

// CHECK-LABEL: @too_many_levels
// CHECK: npu.conv
func.func @too_many_levels(%x: tensor<1x1x1x4x!quant.uniform<i8:f32, 1.0>>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[8, -8, 1, 0]> : tensor<1x1x1x4x!quant.uniform<i8:f32, 0.5>>
  %b = npu.constant dense<[0]> : tensor<1xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<0.5> : tensor<1xf32>} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// Two bytes and a factor would be no smaller.
// CHECK-LABEL: @shallow
// CHECK: npu.conv
func.func @shallow(%x: tensor<1x1x1x3x!quant.uniform<i8:f32, 1.0>>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[10, 20, 30]> : tensor<1x1x1x3x!quant.uniform<i8:f32, 0.5>>
  %b = npu.constant dense<[0]> : tensor<1xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<0.5> : tensor<1xf32>} : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @floats
// CHECK: npu.conv
func.func @floats(%x: tensor<1x1x1x4xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<1x1x1x4xf32>
  %b = npu.constant dense<[0.0]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}
