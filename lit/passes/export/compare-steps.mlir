// RUN: npu-opt %s --compare-steps --check-numerics | filecheck %s

// 300 fine steps lie between the steps 1 and 2, which doubled are 2 and 4.
// CHECK-LABEL: @with_a_constant(
// CHECK: npu.bitcast %x
// CHECK: dense<[3]> : tensor<1xi32>
// CHECK-NEXT: npu.binary {{.*}} {function = "less"}
func.func @with_a_constant(%x: tensor<64x!quant.uniform<i8:f32, 0.5>>) -> tensor<64xi1> {
  %c = npu.constant dense<[300]> : tensor<1x!quant.uniform<i16:f32, 0.001953125>>
  %y = npu.binary %x, %c {function = "less", alignment = [15, 1073741824, 0, 1073741824, -8, 1073741824, 0]} : tensor<64xi1>
  return %y : tensor<64xi1>
}

// CHECK-LABEL: @two_signals(
// CHECK-NEXT: npu.binary %
// CHECK-NEXT: return
func.func @two_signals(%x: tensor<4x!quant.uniform<i8:f32, 0.5>>, %z: tensor<4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4xi1> {
  %y = npu.binary %x, %z {function = "less", alignment = [20, 1073741824, 0, 1073741824, 0, 1073741824, 0]} : tensor<4xi1>
  return %y : tensor<4xi1>
}

// CHECK-LABEL: @floats(
// CHECK-NEXT: npu.binary %
// CHECK-NEXT: return
func.func @floats(%x: tensor<4xf32>, %z: tensor<4xf32>) -> tensor<4xi1> {
  %y = npu.binary %x, %z {function = "less"} : tensor<4xi1>
  return %y : tensor<4xi1>
}
