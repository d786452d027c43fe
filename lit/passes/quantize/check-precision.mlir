// RUN: npu-opt %s -p 'check-precision{integer-io layer-precision=spared=fp32}' --split-input-file --verify-diagnostics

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

// -----

func.func @named_layer(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = npu.matmul %x, %x : tensor<2x2xf32> loc("spared")
  return %y : tensor<2x2xf32>
}

// -----

func.func @plain_integers(%n: tensor<2xi32>) -> tensor<2xi32> {
  %y = npu.binary %n, %n {function = "add"} : tensor<2xi32>
  return %y : tensor<2xi32>
}

// -----

func.func @in_a_loop(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %last = npu.for %x {count = 2, carried = 1} : tensor<2x2xf32> {
  ^bb0(%h: tensor<2x2xf32>):
    // expected-error @below {{give calibration data}}
    %next = npu.matmul %h, %h : tensor<2x2xf32>
    npu.yield %next
  }
  return %last : tensor<2x2xf32>
}
