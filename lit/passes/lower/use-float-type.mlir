// RUN: npu-opt %s -p 'use-float-type{target=leo}' | filecheck %s
// RUN: npu-opt %s -p 'use-float-type{target=portable}' | filecheck %s --check-prefix WIDE

// WIDE-NOT: f16

// CHECK-LABEL: @floats
// CHECK: npu.unary {{.*}} : tensor<4xf16>
func.func @floats(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.unary %x {function = "tanh"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @quantized
// CHECK: npu.unary {{.*}} : tensor<4xf32>
func.func @quantized(%x: tensor<4x!quant.uniform<i8:f32, 1.0>>) -> tensor<4xf32> {
  %r = npu.convert %x : tensor<4xf32>
  %y = npu.unary %r {function = "tanh"} : tensor<4xf32>
  return %y : tensor<4xf32>
}
