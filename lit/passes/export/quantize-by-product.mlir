// RUN: npu-opt %s --quantize-by-product --check-numerics | filecheck %s

// CHECK-LABEL: @any_scale(
// CHECK: npu.binary %x, {{.*}}"mul"
// CHECK: npu.binary %x, {{.*}}"less"
// CHECK: npu.binary %x, {{.*}}"greater_equal"
// CHECK: npu.convert {{.*}}clamp = [-5.0, 127.0]
func.func @any_scale(%x: tensor<64xf32>) -> tensor<64x!quant.uniform<i8:f32, 0.03:-5>> {
  %y = npu.convert %x {clamp = [-5.0, 127.0]} : tensor<64x!quant.uniform<i8:f32, 0.03:-5>>
  return %y : tensor<64x!quant.uniform<i8:f32, 0.03:-5>>
}

// CHECK-LABEL: @ties_away(
// CHECK: "greater_equal"
func.func @ties_away(%x: tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.convert %x {ties_away = true} : tensor<4x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<4x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @power_of_two(
// CHECK-NEXT: npu.convert %
// CHECK-NEXT: return
func.func @power_of_two(%x: tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.convert %x : tensor<4x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<4x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @int16(
// CHECK-NEXT: npu.convert %
// CHECK-NEXT: return
func.func @int16(%x: tensor<64xf32>) -> tensor<64x!quant.uniform<i16:f32, 0.001>> {
  %y = npu.convert %x : tensor<64x!quant.uniform<i16:f32, 0.001>>
  return %y : tensor<64x!quant.uniform<i16:f32, 0.001>>
}
