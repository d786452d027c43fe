// RUN: npu-opt %s --gather-to-slices --check-numerics | filecheck %s

// CHECK-LABEL: @two_runs(
// CHECK-NEXT: npu.slice %x {begin = [2]{{.*}}tensor<2xf32>
// CHECK-NEXT: npu.slice %x {begin = [0]
// CHECK-NEXT: npu.concat
func.func @two_runs(%x: tensor<4xf32>) -> tensor<3xf32> {
  %i = npu.constant dense<[-2, 3, 0]> : tensor<3xi32>
  %y = npu.gather %x, %i {axis = 0} : tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: @eleven_runs(
// CHECK-NEXT: npu.constant
// CHECK-NEXT: npu.gather
func.func @eleven_runs(%x: tensor<4xf32>) -> tensor<11xf32> {
  %i = npu.constant dense<[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]> : tensor<11xi32>
  %y = npu.gather %x, %i {axis = 0} : tensor<11xf32>
  return %y : tensor<11xf32>
}

// CHECK-LABEL: @computed(
// CHECK-NEXT: npu.gather %
// CHECK-NEXT: return
func.func @computed(%x: tensor<4xf32>, %i: tensor<4xi32>) -> tensor<4xf32> {
  %y = npu.gather %x, %i {axis = 0} : tensor<4xf32>
  return %y : tensor<4xf32>
}
