// RUN: npu-opt %s --split-input-file --verify-diagnostics

func.func @plain_result(%x: tensor<2xf32>) {
  // expected-error @below {{the result must be quantized}}
  %y = quant.qcast %x : tensor<2xi8>
  return
}

// -----

func.func @plain_operand(%x: tensor<2xi8>) {
  // expected-error @below {{takes a quantized tensor}}
  %y = quant.dcast %x : tensor<2xf32>
  return
}

// -----

func.func @other_storage(%x: tensor<2x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @below {{cannot read quantized int8[2] as int16[2]}}
  %y = quant.scast %x : tensor<2xi16>
  return
}

// -----

func.func @missing_cast(%x: tensor<2x!quant.uniform<i8:f32, 0.5>>) {
  // expected-error @below {{put a quant.dcast before it}}
  %y = tf.Relu %x : tensor<2x!quant.uniform<i8:f32, 0.5>>
  return
}

// -----

func.func @zero_scale(%x: tensor<2xf32>) {
  // expected-error @below {{scales must be positive and finite}}
  %y = quant.qcast %x : tensor<2x!quant.uniform<i8:f32, 0.0>>
  return
}

// -----

func.func @zero_point(%x: tensor<2xf32>) {
  // expected-error @below {{zero points that fit int8}}
  %y = quant.qcast %x : tensor<2x!quant.uniform<i8:f32, 0.5:128>>
  return
}

// -----

func.func @scale_count(%x: tensor<3xf32>) {
  // expected-error @below {{2 scales do not fit axis 0}}
  %y = quant.qcast %x : tensor<3x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
  return
}
