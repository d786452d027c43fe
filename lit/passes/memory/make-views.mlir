// RUN: npu-opt %s -p 'make-views,plan-memory{target=portable}' --check-numerics | filecheck %s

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

// One tensor cannot lie in two places.
// CHECK-LABEL: @joined_twice
// CHECK-NOT: npu.shares
func.func @joined_twice(%x: !half) -> !whole {
  %a = npu.unary %x {function = "exp"} : !half
  %y = npu.concat %a, %a {axis = 1} : !whole
  return %y : !whole
}

// The caller writes an input without gaps.
// CHECK-LABEL: @input_is_a_part
// CHECK: npu.concat %x, %a {axis = 1, npu.shares = array<i64: 1>
func.func @input_is_a_part(%x: !half) -> !whole {
  %a = npu.unary %x {function = "exp"} : !half
  %y = npu.concat %x, %a {axis = 1} : !whole
  return %y : !whole
}

// CHECK-LABEL: @reversed
// CHECK-NOT: npu.shares
func.func @reversed(%x: !whole) -> !whole {
  %a = npu.unary %x {function = "exp"} : !whole
  %r = npu.slice %a {begin = [3, 0], strides = [-1, 1]} : !whole
  %y = npu.unary %r {function = "abs"} : !whole
  return %y : !whole
}

// The whole would live on beside the large result.
// CHECK-LABEL: @peak_would_rise
// CHECK-NOT: npu.shares
func.func @peak_would_rise(%x: !whole) -> tensor<64x4xf32> {
  %a = npu.unary %x {function = "exp"} : !whole
  %row = npu.slice %a {begin = [0, 0], strides = [1, 1]} : tensor<1x4xf32>
  %y = npu.broadcast %row : tensor<64x4xf32>
  return %y : tensor<64x4xf32>
}
