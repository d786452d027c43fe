// RUN: npu-opt %s --compute-in-floats 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix NOTE < %t

// CHECK-LABEL: @half(
// CHECK-NEXT: npu.convert %x : tensor<4xf32>
// CHECK-NEXT: npu.unary {{.*}} : tensor<4xf32>
// CHECK-NEXT: npu.convert {{.*}} : tensor<4xf16>
func.func @half(%x: tensor<4xf16>) -> tensor<4xf16> {
  %y = npu.unary %x {function = "exp"} : tensor<4xf16>
  return %y : tensor<4xf16>
}

// CHECK-LABEL: @layer_norm(
// CHECK: npu.normalize {{.*}} {axes = [0], epsilon = 0.01} : tensor<4xf32>
// CHECK-NEXT: npu.convert {{.*}}clamp = [0.0, 127.0]
func.func @layer_norm(%x: tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.normalize %x {axes = [0], epsilon = 0.01, factor = [1073741824, -10], clamp = [0.0, 127.0]} : tensor<4x!quant.uniform<i8:f32, 0.5>> loc("norm")
  return %y : tensor<4x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @int16_product(
// CHECK: npu.matmul {{.*}} : tensor<2x2xf32>
func.func @int16_product(%x: tensor<2x2x!quant.uniform<i16:f32, 0.5>>) -> tensor<2x2x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.matmul %x, %x {factor = [1073741824, 0]} : tensor<2x2x!quant.uniform<i8:f32, 0.5>> loc("square")
  return %y : tensor<2x2x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @int8_product(
// CHECK-NEXT: npu.matmul %
// CHECK-NEXT: return
func.func @int8_product(%x: tensor<2x2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2x2x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.matmul %x, %x {factor = [1073741824, 0]} : tensor<2x2x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<2x2x!quant.uniform<i8:f32, 0.5>>
}

// CHECK-LABEL: @int16_rescale(
// CHECK-NEXT: npu.convert %
// CHECK-NEXT: return
func.func @int16_rescale(%x: tensor<64x!quant.uniform<i16:f32, 0.001>>) -> tensor<64x!quant.uniform<i8:f32, 0.5>> {
  %y = npu.convert %x {factor = [1099511628, -8]} : tensor<64x!quant.uniform<i8:f32, 0.5>>
  return %y : tensor<64x!quant.uniform<i8:f32, 0.5>>
}

// NOTE: these layers are floats there: norm
// NOTE-NEXT: these layers are floats there: square
// NOTE-NOT: note
