// RUN: npu-opt %s -split-input-file -verify-diagnostics | filecheck %s

func.func @same_line(%x: tensor<2xf32>) -> tensor<3xf32> {
  %y = tf.Relu %x : tensor<3xf32> // expected-error {{is declared float32[3]}}
  return %y : tensor<3xf32>
}

// -----

func.func @named_layer(%x: tensor<2xf32>) -> tensor<3xf32> {
  // expected-error @+1 {{layer 'act': tf.Relu}}
  %y = tf.Relu %x : tensor<3xf32> loc("act")
  return %y : tensor<3xf32>
}

// -----

// CHECK: func.func @valid
func.func @valid(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}

// -----

func.func @syntax(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error-re @below {{unknown field '{{[a-z]{5}}}'}}
  %y = tf.Relu %x {slope = 1} : tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

func.func @above(%x: tensor<2xf32>) -> tensor<3xf32> {
  %y = tf.Relu %x : tensor<3xf32>
  // expected-error @above {{tf.Relu}}
  return %y : tensor<3xf32>
}
