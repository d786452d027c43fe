// RUN: npu-opt %s -p 'plan-memory{target=portable}' --check-numerics --split-input-file --verify-diagnostics | filecheck %s --check-prefixes CHECK,REUSE
// RUN: npu-opt %s -p 'plan-memory{target=portable reuse=false}' --check-numerics --split-input-file --verify-diagnostics | filecheck %s --check-prefixes CHECK,APART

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

// A delay line: the second state moves into the first.
// CHECK-LABEL: @delay_line
// CHECK: npu.copy
func.func @delay_line(%x: !v, %a: !v {npu.next = 0 : i64}, %b: !v {npu.next = 1 : i64}) -> (!v, !v, !v) {
  %y = npu.binary %x, %a {function = "add"} : !v
  return %b, %y, %y : !v, !v, !v
}

// CHECK-LABEL: @constants_and_reshapes_take_no_room
// CHECK-SAME: npu.arena = array<i64: 128, 128>
func.func @constants_and_reshapes_take_no_room(%x: !v) -> tensor<4x4xf32> {
  %c = npu.constant dense<1.0> : tensor<4x4xf32>
  %r = npu.reshape %x : tensor<4x4xf32>
  %y = npu.binary %r, %c {function = "add"} : tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// -----

func.func @not_lowered(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{is not an npu op; run lower-to-npu first}}
  %y = tf.Exp %x : tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

// expected-error @below {{is commands already; plan it before lower-to-cmd}}
func.func @commands(%x: tensor<2xf32>) -> tensor<2xf32> attributes {npu.target = "portable"} {
  %in = cmd.input %x {offset = 0} : memref<8xi8, "main">
  %y = cmd.output %in : tensor<2xf32>
  return %y : tensor<2xf32>
}
