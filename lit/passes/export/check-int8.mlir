// RUN: npu-opt %s --check-int8 --split-input-file --verify-diagnostics

func.func @floats(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{works on float32[4], but TFLite is written in int8}}
  %y = npu.unary %x {function = "exp"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @too_fine(%x: tensor<2x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x2x!quant.uniform<i8:f32, 0.5>> {
  // expected-error @+1 {{has a scale too fine for TFLite's multipliers}}
  %y = npu.matmul %x, %x {factor = [1073741824, 20]} : tensor<2x2x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<2x2x!quant.uniform<i8:f32, 0.5>>
}

// -----

func.func @float_rescale(%x: tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>> {
  %w = npu.constant dense<[3]> : tensor<1x1x1x1x!quant.uniform<i8:f32, 0.5>>
  %b = npu.constant dense<[5]> : tensor<1xi32>
  // expected-error @+1 {{rescales by a float, which TFLite cannot; compile for target host}}
  %y = npu.conv %x, %w, %b {multiplier = dense<[0.5]> : tensor<1xf32>} : tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>
}

// -----

func.func @int8(%x: tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>) -> tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>> {
  %w = npu.constant dense<[3]> : tensor<1x1x1x1x!quant.uniform<i8:f32, 0.5>>
  %b = npu.constant dense<[5]> : tensor<1xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<[1073741824]> : tensor<1xi32>, shift = dense<[0]> : tensor<1xi8>} : tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<1x4x1x1x!quant.uniform<i8:f32, 0.5>>
}

// -----

func.func @float_ends(%x: tensor<4xf32>) -> tensor<4xf32> {
  %q = npu.convert %x {ties_away = true} : tensor<4x!quant.uniform<i8:f32, 0.5>>
  %y = npu.convert %q : tensor<4xf32>
  return %y : tensor<4xf32>
}
