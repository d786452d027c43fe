// Multiplies by one half, so every odd input is a tie.
!q = !quant.uniform<i8:f32, 1.0>
func.func @main(%x: tensor<1x1x6x1x!q>) -> tensor<1x1x6x1x!quant.uniform<i8:f32, 2.0>> {
  %w = npu.constant dense<1> : tensor<1x1x1x1x!q>
  %b = npu.constant dense<0> : tensor<1xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<1xi32>, shift = dense<0> : tensor<1xi8>} : tensor<1x1x6x1x!quant.uniform<i8:f32, 2.0>>
  return %y : tensor<1x1x6x1x!quant.uniform<i8:f32, 2.0>>
}
