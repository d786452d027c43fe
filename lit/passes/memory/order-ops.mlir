// RUN: npu-opt %s --order-ops | filecheck %s

!one = tensor<1xf32>
!wide = tensor<64xf32>

// CHECK-LABEL: @two_wide_branches
// CHECK-NEXT: npu.broadcast
// CHECK-NEXT: npu.reduce
// CHECK-NEXT: npu.broadcast
// CHECK-NEXT: npu.reduce
func.func @two_wide_branches(%x: !one) -> (!one, !one) {
  %a = npu.broadcast %x : !wide
  %b = npu.broadcast %x : !wide
  %y = npu.reduce %a {axes = [0], function = "sum"} : !one
  %z = npu.reduce %b {axes = [0], function = "max"} : !one
  return %y, %z : !one, !one
}

// CHECK-LABEL: @nothing_to_gain
// CHECK-NEXT: %a =
// CHECK-NEXT: %b =
func.func @nothing_to_gain(%x: !one) -> (!wide, !wide) {
  %a = npu.broadcast %x : !wide
  %b = npu.broadcast %x : !wide
  return %b, %a : !wide, !wide
}
