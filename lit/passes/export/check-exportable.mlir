// RUN: npu-opt %s --check-exportable --split-input-file --verify-diagnostics

func.func @lowered(%x: tensor<4xf32>, %rows: tensor<2x4xf32>) -> tensor<4xf32> {
  %y = npu.for %x, %rows {count = 2, carried = 1} : tensor<4xf32> {
  ^step(%sum: tensor<4xf32>, %row: tensor<4xf32>):
    %w = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
    %scaled = npu.binary %sum, %w {function = "mul"} : tensor<4xf32> loc("scale")
    %next = npu.binary %scaled, %row {function = "add"} : tensor<4xf32>
    npu.yield %next
  } loc("loop")
  return %y : tensor<4xf32>
}

// -----

func.func @early(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{layer 'act': tf.Relu: is no npu op; run npu-opt --compile first}}
  %y = tf.Relu %x : tensor<4xf32> loc("act")
  return %y : tensor<4xf32>
}

// -----

func.func @camera(%x: tensor<1x2x2x1xui8>) -> tensor<1x2x2x1xf32> {
  // expected-error @+1 {{camera input cannot be exported; compile without aipp}}
  %y = npu.aipp %x {format = "gray", mean = [10.5], scale = [0.5]} : tensor<1x2x2x1xf32>
  return %y : tensor<1x2x2x1xf32>
}
