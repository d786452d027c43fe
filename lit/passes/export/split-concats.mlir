// RUN: npu-opt %s --split-concats --check-numerics | filecheck %s

// CHECK-LABEL: @twelve(
// CHECK-NEXT: npu.concat {{.*}} : tensor<40xf32>
// CHECK-NEXT: npu.concat %x, %z
// CHECK-NEXT: npu.concat {{.*}} : tensor<48xf32>
func.func @twelve(%x: tensor<4xf32>, %z: tensor<4xf32>) -> tensor<48xf32> {
  %y = npu.concat %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %x, %z {axis = 0} : tensor<48xf32>
  return %y : tensor<48xf32>
}

// CHECK-LABEL: @ten(
// CHECK-NEXT: npu.concat %
// CHECK-NEXT: return
func.func @ten(%x: tensor<4xf32>) -> tensor<40xf32> {
  %y = npu.concat %x, %x, %x, %x, %x, %x, %x, %x, %x, %x {axis = 0} : tensor<40xf32>
  return %y : tensor<40xf32>
}
