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

// -----

func.func @zero_point_of_four_bits(%x: tensor<2xf32>) {
  // expected-error @below {{zero points that fit i4}}
  %y = quant.qcast %x : tensor<2x!quant.uniform<i4:f32, 0.5:8>>
  return
}

// -----

func.func @zero_point_out_of_bounds(%x: tensor<2xf32>) {
  // expected-error @below {{zero points that fit u8<1:255>}}
  %y = quant.qcast %x : tensor<2x!quant.uniform<u8<1:255>:f32, 0.5>>
  return
}

// -----

func.func @bounds_too_wide(%x: tensor<2xf32>) {
  // expected-error @below {{expected rising bounds from 0 to 15}}
  %y = quant.qcast %x : tensor<2x!quant.uniform<u4<0:16>:f32, 0.5>>
  return
}

// -----

func.func @bounds_in_the_wrong_order(%x: tensor<2xf32>) {
  // expected-error @below {{expected rising bounds from -128 to 127}}
  %y = quant.qcast %x : tensor<2x!quant.uniform<i8<5:-5>:f32, 0.5>>
  return
}

// -----

func.func @value_out_of_bounds(%x: tensor<2xf32>) {
  // expected-error @below {{holds -128, which does not fit i8<-127:127>}}
  %y = tf.Const dense<[0, -128]> : tensor<2x!quant.uniform<i8<-127:127>:f32, 0.5>>
  return
}

// -----

func.func @value_of_five_bits(%x: tensor<2xf32>) {
  // expected-error @below {{holds 8, which does not fit i4}}
  %y = tf.Const dense<[7, 8]> : tensor<2x!quant.uniform<i4:f32, 0.5>>
  return
}

// -----

func.func @narrow_kernel(%x: tensor<2xf32>) {
  // expected-error @below {{npu ops take no quantized i4[2]}}
  %y = npu.convert %x : tensor<2x!quant.uniform<i4:f32, 0.5>>
  return
}
