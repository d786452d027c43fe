// RUN: npu-opt %s --check-deployable --split-input-file --verify-diagnostics

func.func @lowered(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{a deploy graph holds no npu ops}}
  %y = npu.unary %x {function = "exp"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @loop(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{a deploy graph holds no loops}}
  %y = tf.For %x {count = 2, carried = 1} : tensor<4xf32> {
  ^step(%a: tensor<4xf32>):
    %b = tf.Tanh %a : tensor<4xf32>
    tf.Yield %b
  }
  return %y : tensor<4xf32>
}

// -----

func.func @four_bits(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{rounds to all of int8}}
  %q = quant.qcast %x : tensor<4x!quant.uniform<i4:f32, 0.5>>
  %y = quant.dcast %q : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @int8(%x: tensor<4xf32>) -> tensor<4xf32> {
  %q = quant.qcast %x : tensor<4x!quant.uniform<i8:f32, 0.5>>
  %y = quant.dcast %q : tensor<4xf32>
  return %y : tensor<4xf32>
}
