// RUN: npu-opt %s -p 'check-precision{integer-io}' --split-input-file --verify-diagnostics

func.func @float_product(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // expected-error @below {{give calibration data}}
  %y = npu.matmul %x, %x : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// -----

func.func @float_function(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{has no integer form}}
  %y = npu.unary %x {function = "exp"} : tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

!q = tensor<2x2x!quant.uniform<i8:f32, 0.5>>
func.func @integers(%x: !q) -> !q {
  %y = npu.matmul %x, %x {factor = [1073741824, 0]} : !q
  return %y : !q
}
