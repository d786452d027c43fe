// RUN: npu-opt %s --tabulate-rescales --check-numerics | filecheck %s

// CHECK-LABEL: @far_finer(
// CHECK-NEXT: npu.lookup %x {{.*}} loc("fine")
func.func @far_finer(%x: tensor<4x!quant.uniform<i8:f32, 1.0>>) -> tensor<4x!quant.uniform<i8:f32, 1.0e-08>> {
  %y = npu.convert %x {factor = [1600000000, 27]} : tensor<4x!quant.uniform<i8:f32, 1.0e-08>> loc("fine")
  return %y : tensor<4x!quant.uniform<i8:f32, 1.0e-08>>
}

// CHECK-LABEL: @usual(
// CHECK-NEXT: npu.convert %
// CHECK-NEXT: return
func.func @usual(%x: tensor<4x!quant.uniform<i8:f32, 1.0>>) -> tensor<4x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.convert %x {factor = [1073741824, 2]} : tensor<4x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<4x!quant.uniform<i8:f32, 0.5>>
}
