// RUN: npu-opt %s --order-ops --check-numerics | filecheck %s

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

// Constants and reshapes move with the ops that read them.
// CHECK-LABEL: @constants_and_views
// CHECK-NEXT: %a = npu.broadcast
// CHECK-NEXT: %y = npu.reduce
// CHECK-NEXT: %c = npu.constant
// CHECK-NEXT: %b = npu.binary
// CHECK-NEXT: %square = npu.reshape
// CHECK-NEXT: %z = npu.reduce
func.func @constants_and_views(%x: !one) -> (!one, tensor<1x1xf32>) {
  %c = npu.constant dense<2.0> : !wide
  %a = npu.broadcast %x : !wide
  %b = npu.binary %x, %c {function = "mul"} : !wide
  %square = npu.reshape %b : tensor<8x8xf32>
  %y = npu.reduce %a {axes = [0], function = "sum"} : !one
  %z = npu.reduce %square {axes = [0, 1], function = "max"} : tensor<1x1xf32>
  return %y, %z : !one, tensor<1x1xf32>
}

// The loop reads %k without having it as an operand, and so must still follow it.
// CHECK-LABEL: @read_in_a_loop
// CHECK: %k = npu.reduce
// CHECK: npu.for
func.func @read_in_a_loop(%x: !one) -> (!one, !one) {
  %a = npu.broadcast %x : !wide
  %b = npu.broadcast %x : !wide
  %z = npu.reduce %a {axes = [0], function = "max"} : !one
  %k = npu.reduce %b {axes = [0], function = "sum"} : !one
  %last = npu.for %x {count = 2, carried = 1} : !one {
  ^bb0(%h: !one):
    %next = npu.binary %h, %k {function = "add"} : !one
    npu.yield %next
  }
  return %last, %z : !one, !one
}
