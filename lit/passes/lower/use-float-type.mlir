// RUN: npu-opt %s %close -p 'remember,use-float-type{target=leo},require-close{db=55}' | filecheck %s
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

// A total that grows at every run would soon lose its digits.
// CHECK-LABEL: @running_total(%h: tensor<4xf32>
// CHECK: npu.binary {{.*}} : tensor<4xf32>
func.func @running_total(%h: tensor<4xf32> {npu.next = 0 : i64}, %x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %total = npu.binary %h, %x {function = "add"} : tensor<4xf32>
  %y = npu.unary %total {function = "tanh"} : tensor<4xf32>
  return %total, %y : tensor<4xf32>, tensor<4xf32>
}
