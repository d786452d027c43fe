// RUN: npu-opt %s -p 'make-views,plan-memory{target=portable}' | filecheck %s

!half = tensor<4x2xf32>
!whole = tensor<4x4xf32>

// CHECK-LABEL: @concat
// CHECK-NEXT: npu.unary %x {{.*}} npu.strides = array<i64: 4, 1>
// CHECK-NEXT: npu.unary %a {{.*}} npu.strides = array<i64: 4, 1>
// CHECK-NEXT: npu.concat %a, %b {axis = 1, npu.shares = array<i64: 0, 1>
func.func @concat(%x: !half) -> !whole {
  %a = npu.unary %x {function = "exp"} : !half
  %b = npu.unary %a {function = "abs"} : !half
  %y = npu.concat %a, %b {axis = 1} : !whole
  return %y : !whole
}

// The softmax kernel needs its operand without gaps.
// CHECK-LABEL: @slices
// CHECK: npu.slice %a {begin = [0, 0], strides = [1, 1], npu.shares
// CHECK-NEXT: npu.slice %a {begin = [0, 2], strides = [1, 1], npu.offsets
func.func @slices(%x: !whole) -> !half {
  %a = npu.unary %x {function = "exp"} : !whole
  %left = npu.slice %a {begin = [0, 0], strides = [1, 1]} : !half
  %right = npu.slice %a {begin = [0, 2], strides = [1, 1]} : !half
  %s = npu.softmax %right {axes = [1]} : !half
  %y = npu.binary %left, %s {function = "mul"} : !half
  return %y : !half
}
