// RUN: npu-opt %s --in-place | filecheck %s
// RUN: npu-opt %s -p 'in-place{keep-input}' | filecheck %s --check-prefix KEEP

!v = tensor<16xf32>

// CHECK-LABEL: @dead_operands
// CHECK-NEXT: npu.unary %x {function = "exp"} :
// CHECK-NEXT: npu.binary %x, %a {function = "mul", npu.shares = array<i64: 0>}
// KEEP: npu.binary %x, %a {function = "mul", npu.shares = array<i64: 1>}
func.func @dead_operands(%x: !v) -> !v {
  %a = npu.unary %x {function = "exp"} : !v
  %y = npu.binary %x, %a {function = "mul"} : !v
  return %y : !v
}

// CHECK-LABEL: @other_size
// CHECK-NOT: npu.shares
func.func @other_size(%x: tensor<16xi8>) -> !v {
  %y = npu.convert %x : !v
  return %y : !v
}
