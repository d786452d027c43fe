// RUN: npu-opt %s --in-place --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'in-place{keep-input}' --check-numerics | filecheck %s --check-prefix KEEP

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

// CHECK-LABEL: @read_later
// CHECK-NEXT: %a = npu.unary %x {function = "exp"} :
// CHECK-NEXT: return
func.func @read_later(%x: !v) -> (!v, !v) {
  %a = npu.unary %x {function = "exp"} : !v
  return %a, %x : !v, !v
}

// CHECK-LABEL: @broadcast_operand
// CHECK-NOT: npu.shares
func.func @broadcast_operand(%row: tensor<1x4xf32>, %column: tensor<4x1xf32>) -> tensor<4x4xf32> {
  %y = npu.binary %row, %column {function = "add"} : tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @not_elementwise
// CHECK-NOT: npu.shares
func.func @not_elementwise(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = npu.transpose %x {perm = [1, 0]} : tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @constant_operand
// CHECK: npu.binary %c, %x {function = "add"} :
func.func @constant_operand(%x: !v) -> (!v, !v) {
  %c = npu.constant dense<1.0> : !v
  %y = npu.binary %c, %x {function = "add"} : !v
  return %y, %x : !v, !v
}

// The next step needs it again.
// CHECK-LABEL: @from_outside_a_loop
// CHECK: npu.unary %k {function = "tanh"} :
func.func @from_outside_a_loop(%x: !v, %k: !v) -> !v {
  %last = npu.for %x {count = 3, carried = 1} : !v {
  ^bb0(%h: !v):
    %t = npu.unary %k {function = "tanh"} : !v
    %next = npu.binary %h, %t {function = "add"} : !v
    npu.yield %next
  }
  return %last : !v
}

// Every pixel reads all the weights.
// CHECK-LABEL: @residual_is_the_weights
// CHECK-NOT: npu.shares
func.func @residual_is_the_weights(%x: tensor<4x1x1x4xf32>, %w: tensor<4x1x1x4xf32>, %b: tensor<4xf32>) -> tensor<4x1x1x4xf32> {
  %y = npu.conv %x, %w, %b, %w : tensor<4x1x1x4xf32>
  return %y : tensor<4x1x1x4xf32>
}

// CHECK-LABEL: @scatters
// CHECK: npu.scatter %a, {{.*}}npu.shares
// CHECK-NEXT: npu.scatter
// CHECK-NOT: npu.shares
func.func @scatters(%x: tensor<4xf32>, %i: tensor<4xi32>) -> tensor<4xf32> {
  %a = npu.unary %x {function = "abs"} : tensor<4xf32>
  %b = npu.scatter %a, %x, %i {axis = 0} : tensor<4xf32>
  %c = npu.scatter %b, %b, %i {axis = 0} : tensor<4xf32>
  return %c : tensor<4xf32>
}
