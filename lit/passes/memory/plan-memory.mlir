// RUN: npu-opt %s -p 'plan-memory{target=portable}' | filecheck %s --check-prefixes CHECK,REUSE
// RUN: npu-opt %s -p 'plan-memory{target=portable reuse=false}' | filecheck %s --check-prefixes CHECK,APART

!v = tensor<16xf32>

// CHECK-LABEL: @chain
// REUSE-SAME: npu.arena = array<i64: 128, 128>
// APART-SAME: npu.arena = array<i64: 256, 128>
func.func @chain(%x: !v) -> !v {
  %a = npu.unary %x {function = "exp"} : !v
  %b = npu.unary %a {function = "exp"} : !v
  %c = npu.unary %b {function = "exp"} : !v
  return %c : !v
}

// CHECK-LABEL: @state_in_place
// CHECK-SAME: npu.offsets = array<i64: [[STATE:[0-9]+]]>
// CHECK-NEXT: npu.unary %h {{.*}} npu.offsets = array<i64: [[STATE]]>
// CHECK-NEXT: return
func.func @state_in_place(%h: !v {npu.next = 0 : i64}) -> !v {
  %next = npu.unary %h {function = "exp"} : !v
  return %next : !v
}

// CHECK-LABEL: @old_state_read_later
// CHECK: npu.binary %h, %next
// CHECK-NEXT: npu.copy %next
func.func @old_state_read_later(%h: !v {npu.next = 0 : i64}) -> (!v, !v) {
  %next = npu.unary %h {function = "exp"} : !v
  %y = npu.binary %h, %next {function = "sub"} : !v
  return %next, %y : !v, !v
}
