// RUN: npu-opt %s --round-by-floats | filecheck %s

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
