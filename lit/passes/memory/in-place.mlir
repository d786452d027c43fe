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

!image = tensor<1x4x4x2xf32>

// CHECK-LABEL: @residuals
// CHECK: npu.conv %x, %w, %b, %x :
// CHECK-NEXT: npu.conv %c, %w, %b, %x {npu.shares = array<i64: 3>}
// CHECK-NEXT: npu.conv %d, %w, %b, %d :
func.func @residuals(%x: !image) -> !image {
  %w = npu.constant dense<1.0> : tensor<2x1x1x2xf32>
  %b = npu.constant dense<0.0> : tensor<2xf32>
  %c = npu.conv %x, %w, %b, %x : !image
  %d = npu.conv %c, %w, %b, %x : !image
  %y = npu.conv %d, %w, %b, %d : !image
  return %y : !image
}
