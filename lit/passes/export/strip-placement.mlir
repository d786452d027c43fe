// RUN: npu-opt %s --strip-placement --check-numerics | filecheck %s

// CHECK-LABEL: @marks(
// CHECK-SAME: attributes {npu.target = "host"}
// CHECK-NEXT: npu.unary %x {function = "exp", mine.note = "kept"} {{.*}} loc("exp")
// CHECK-NEXT: return
func.func @marks(%x: tensor<4xf32>) -> tensor<4xf32> attributes {npu.target = "host", npu.arena = array<i64: 48, 32>, npu.offsets = array<i64: 0>} {
  %c = npu.copy %x {npu.offsets = array<i64: 16>} : tensor<4xf32>
  %y = npu.unary %c {function = "exp", npu.offsets = array<i64: 32>, mine.note = "kept"} : tensor<4xf32> loc("exp")
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @unplaced(
// CHECK-NEXT: npu.unary %
// CHECK-NEXT: return
func.func @unplaced(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.unary %x {function = "exp"} : tensor<4xf32>
  return %y : tensor<4xf32>
}
