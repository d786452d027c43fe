// RUN: npu-opt %s --check-int32='format=TOSA' --split-input-file --verify-diagnostics

func.func @product(%x: tensor<4xi64>) -> tensor<4xi64> {
  // expected-error @+1 {{may need more than TOSA's 32 bits; clip them, cast them}}
  %y = npu.binary %x, %x {function = "mul"} : tensor<4xi64>
  return %y : tensor<4xi64>
}

// -----

func.func @mean(%x: tensor<4xi32>) -> tensor<1xi32> {
  // expected-error @+1 {{32 bits; clip them, or emit onnx}}
  %y = npu.reduce %x {axes = [0], function = "mean"} : tensor<1xi32>
  return %y : tensor<1xi32>
}

// -----

func.func @product_of_bytes(%b: tensor<4xi8>) -> tensor<4xi64> {
  %x = npu.convert %b : tensor<4xi64>
  %y = npu.binary %x, %x {function = "mul"} : tensor<4xi64>
  return %y : tensor<4xi64>
}

// -----

func.func @int32_wraps(%x: tensor<4xi32>) -> tensor<4xi32> {
  %y = npu.binary %x, %x {function = "mul"} : tensor<4xi32>
  return %y : tensor<4xi32>
}
