// RUN: npu-opt %s --narrow-moves --check-numerics | filecheck %s

// CHECK-LABEL: @int32(
// CHECK-COUNT-4: npu.transpose {{.*}} : tensor<3x2xi8>
func.func @int32(%x: tensor<2x3xi32>) -> tensor<3x2xi32> {
  %y = npu.transpose %x {perm = [1, 0]} : tensor<3x2xi32>
  return %y : tensor<3x2xi32>
}

// These are 0 or 1, so one byte holds them.
// CHECK-LABEL: @small_int32(
// CHECK: npu.transpose {{.*}} : tensor<3x2xi8>
// CHECK-NOT: npu.transpose
func.func @small_int32(%b: tensor<2x3xi1>) -> tensor<3x2xi32> {
  %x = npu.convert %b : tensor<2x3xi32>
  %y = npu.transpose %x {perm = [1, 0]} : tensor<3x2xi32>
  return %y : tensor<3x2xi32>
}

// CHECK-LABEL: @booleans(
// CHECK: npu.transpose {{.*}} : tensor<3x2xi8>
// CHECK-NEXT: npu.convert
func.func @booleans(%x: tensor<2x3xi1>) -> tensor<3x2xi1> {
  %y = npu.transpose %x {perm = [1, 0]} : tensor<3x2xi1>
  return %y : tensor<3x2xi1>
}

// CHECK-LABEL: @int16(
// CHECK-NEXT: npu.transpose %
// CHECK-NEXT: return
func.func @int16(%x: tensor<2x3xi16>) -> tensor<3x2xi16> {
  %y = npu.transpose %x {perm = [1, 0]} : tensor<3x2xi16>
  return %y : tensor<3x2xi16>
}

// CHECK-LABEL: @slice_of_int32(
// CHECK-NEXT: npu.slice %
// CHECK-NEXT: return
func.func @slice_of_int32(%x: tensor<4xi32>) -> tensor<2xi32> {
  %y = npu.slice %x {begin = [1], strides = [1]} : tensor<2xi32>
  return %y : tensor<2xi32>
}
