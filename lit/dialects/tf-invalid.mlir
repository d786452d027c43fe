// RUN: npu-opt %s --split-input-file --verify-diagnostics

func.func @result_type(%x: tensor<2xf32>) {
  // expected-error @below {{the result is float32[2], but is declared float32[3]}}
  %y = tf.Relu %x : tensor<3xf32>
  return
}

// -----

func.func @operand_count(%x: tensor<2xf32>) {
  // expected-error @below {{takes the operands (lhs, rhs), got 1}}
  %y = tf.AddV2 %x : tensor<2xf32>
  return
}

// -----

func.func @broadcast(%x: tensor<2xf32>, %z: tensor<3xf32>) {
  // expected-error @below {{shapes [2] and [3] do not broadcast}}
  %y = tf.Mul %x, %z : tensor<3xf32>
  return
}

// -----

func.func @integers(%x: tensor<2xi32>) {
  // expected-error @below {{takes floats, not int32[2]}}
  %y = tf.Tanh %x : tensor<2xi32>
  return
}

// -----

func.func @channels(%x: tensor<1x4x4x3xf32>, %w: tensor<1x1x2x4xf32>) {
  // expected-error @below {{does not fit 3 input channels}}
  %y = tf.Conv2D %x, %w : tensor<1x4x4x4xf32>
  return
}

// -----

func.func @window(%x: tensor<1x4x4x3xf32>) {
  // expected-error @below {{a [5, 5] window does not fit a [4, 4] image}}
  %y = tf.MaxPool %x {ksize = [5, 5]} : tensor<1x1x1x3xf32>
  return
}

// -----

func.func @missing_field(%x: tensor<1x4x4x3xf32>) {
  // expected-error @below {{needs the field 'ksize'}}
  %y = tf.MaxPool %x : tensor<1x4x4x3xf32>
  return
}

// -----

func.func @choice(%x: tensor<1x4x4x3xf32>) {
  // expected-error @below {{did you mean 'nearest'?}}
  %y = tf.Resize %x {size = [4, 4], method = "nearst"} : tensor<1x4x4x3xf32>
  return
}

// -----

func.func @field_type(%x: tensor<2xf32>) {
  // expected-error @below {{'alpha' has the wrong type}}
  %y = "tf.Elu"(%x) <{alpha = "one"}> : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @permutation(%x: tensor<2x2xf32>) {
  // expected-error @below {{[1, 1] does not permute the axes}}
  %y = tf.Transpose %x {perm = [1, 1]} : tensor<2x2xf32>
  return
}

// -----

func.func @slice(%x: tensor<4xf32>) {
  // expected-error @below {{reads outside axis 0}}
  %y = tf.StridedSlice %x {begin = [2], strides = [2]} : tensor<2xf32>
  return
}

// -----

func.func @constant() {
  // expected-error @below {{the values do not fit int8[1]}}
  %y = tf.Const dense<[300]> : tensor<1xi8>
  return
}

// -----

func.func @carried(%x: tensor<2xf32>, %z: tensor<3xf32>) {
  // expected-error @below {{a carried value changes its type}}
  %y = tf.For %x {count = 2, carried = 1} : tensor<2xf32> {
  ^bb0(%h: tensor<2xf32>):
    tf.Yield %z
  }
  return
}
