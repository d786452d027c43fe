// RUN: npu-opt %s %close -p 'remember,round-by-floats,require-close{db=30}' | filecheck %s

!q = tensor<1x1x1x1x!quant.uniform<i8:f32, 1.0>>
!f = tensor<1x1x1x1xf32>

// CHECK-LABEL: @shifted
// CHECK: npu.conv %x, %w, %b {multiplier = dense<{{\[?}}0.125{{\]?}}> : tensor<1xf32>}
func.func @shifted(%x: !q, %w: !q, %b: tensor<1xi32>) -> !q {
  %y = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<1xi32>, shift = dense<-2> : tensor<1xi8>} : !q
  return %y : !q
}

// CHECK-LABEL: @floats
// CHECK: npu.conv %x, %w, %b : tensor
func.func @floats(%x: !f, %w: !f, %b: tensor<1xf32>) -> !f {
  %y = npu.conv %x, %w, %b : !f
  return %y : !f
}

// CHECK-LABEL: @each_channel
// CHECK: npu.depthwise %x, %w, %b {multiplier = dense<[0.5, 0.1875]> : tensor<2xf32>}
!pair = tensor<1x1x1x2x!quant.uniform<i8:f32, 1.0>>
func.func @each_channel(%x: !pair) -> !pair {
  %w = npu.constant dense<[2, 3]> : tensor<1x1x2x!quant.uniform<i8:f32:2, {0.5, 0.1875}>>
  %b = npu.constant dense<0> : tensor<2xi32>
  %y = npu.depthwise %x, %w, %b {multiplier = dense<[1073741824, 1610612736]> : tensor<2xi32>, shift = dense<[0, -2]> : tensor<2xi8>} : !pair
  return %y : !pair
}

// CHECK-LABEL: @no_convolution
// CHECK-NEXT: npu.matmul %x, %x {factor = [1073741824, -6]}
func.func @no_convolution(%x: !q) -> !q {
  %y = npu.matmul %x, %x {factor = [1073741824, -6]} : !q
  return %y : !q
}
