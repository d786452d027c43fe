// RUN: npu-opt %s --split-input-file --verify-diagnostics

!q = tensor<1x1x1x1x!quant.uniform<i8:f32, 0.5>>
func.func @no_multiplier(%x: !q, %b: tensor<1xi32>) -> !q {
  // expected-error @below {{needs a multiplier for each channel}}
  %y = npu.conv %x, %x, %b : !q
  return %y : !q
}

// -----

!q = tensor<1x1x1x1x!quant.uniform<i8:f32, 0.5>>
func.func @off_centre(%x: tensor<1x1x1x1x!quant.uniform<i16:f32, 0.5:7>>, %w: !q, %b: tensor<1xi64>) -> !q {
  // expected-error @below {{takes int16 only with a zero point of 0}}
  %y = npu.conv %x, %w, %b {multiplier = dense<1.0> : tensor<1xf32>} : !q
  return %y : !q
}

// -----

!q = tensor<2x!quant.uniform<i8:f32, 0.5>>
func.func @mixed(%x: !q, %f: tensor<2xf32>) -> !q {
  // expected-error @below {{takes all floats, or all int8 and int16}}
  %y = npu.binary %x, %f {function = "add"} : !q
  return %y : !q
}

// -----

!q = tensor<2x!quant.uniform<i8:f32, 0.5>>
func.func @clamp_outside_the_type(%x: !q) -> !q {
  // expected-error @below {{are no bounds}}
  %y = npu.convert %x {clamp = [0, 200]} : !q
  return %y : !q
}

// -----

func.func @misspelt(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{did you mean 'sigmoid'}}
  %y = npu.unary %x {function = "sigmod"} : tensor<2xf32>
  return %y : tensor<2xf32>
}
