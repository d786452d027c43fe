// RUN: npu-opt %s --fuse-activations --check-numerics | filecheck %s

!v = tensor<4xf32>

// CHECK-LABEL: @through_a_reshape
// CHECK-NEXT: npu.binary %x, %x {clamp = [0.0, 2.0], function = "mul"} {{.*}}["square", "relu"]
// CHECK-NEXT: npu.reshape
// CHECK-NEXT: return
func.func @through_a_reshape(%x: !v) -> tensor<2x2xf32> {
  %m = npu.binary %x, %x {function = "mul", clamp = [-1.0, 2.0]} : !v loc("square")
  %r = npu.reshape %m : tensor<2x2xf32>
  %y = npu.convert %r {clamp = [0.0, 6.0]} : tensor<2x2xf32> loc("relu")
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @second_reader
// CHECK-NEXT: %m = npu.binary %x, %x {function = "mul"}
// CHECK-NEXT: npu.convert %m
func.func @second_reader(%x: !v) -> (!v, !v) {
  %m = npu.binary %x, %x {function = "mul"} : !v
  %y = npu.convert %m {clamp = [0.0, 6.0]} : !v
  return %y, %m : !v, !v
}

// The padding must be clamped too.
// CHECK-LABEL: @padding
// CHECK: npu.convert %p {clamp = [1.0, 6.0]}
func.func @padding(%x: !v) -> tensor<5xf32> {
  %m = npu.binary %x, %x {function = "mul"} : !v
  %p = npu.pad %m {before = [1], after = [0]} : tensor<5xf32>
  %y = npu.convert %p {clamp = [1.0, 6.0]} : tensor<5xf32>
  return %y : tensor<5xf32>
}

// CHECK-LABEL: @disjoint_bounds
// CHECK-NEXT: npu.binary %x, %x {clamp = [3.0, 3.0]
// CHECK-NEXT: return
func.func @disjoint_bounds(%x: !v) -> !v {
  %m = npu.binary %x, %x {function = "add", clamp = [-1.0, 2.0]} : !v
  %y = npu.convert %m {clamp = [3.0, 6.0]} : !v
  return %y : !v
}

!q = tensor<4x!quant.uniform<i8:f32, 0.25>>

// CHECK-LABEL: @stored_integers
// CHECK-NEXT: npu.convert %x {clamp = [0.0, 3.0]} : tensor<4x!quant
// CHECK-NEXT: return
func.func @stored_integers(%x: !v) -> !q {
  %q = npu.convert %x : !q
  %y = npu.convert %q {clamp = [0.0, 3.0]} : !q
  return %y : !q
}

// CHECK-LABEL: @also_rescales
// CHECK-NEXT: npu.convert %x :
// CHECK-NEXT: npu.convert %q {clamp
func.func @also_rescales(%x: !v) -> !q {
  %q = npu.convert %x : !q
  %y = npu.convert %q {clamp = [0.0, 3.0], factor = [1073741824, 0]} : !q
  return %y : !q
}

// CHECK-LABEL: @nothing_computes_it
// CHECK-NEXT: npu.reshape %x
// CHECK-NEXT: npu.convert %r {clamp
func.func @nothing_computes_it(%x: tensor<2x2xf32>) -> !v {
  %r = npu.reshape %x : !v
  %y = npu.convert %r {clamp = [0.0, 6.0]} : !v
  return %y : !v
}

// CHECK-LABEL: @second_reader_of_a_move
// CHECK-NEXT: npu.binary %x, %x {function = "add"}
// CHECK: npu.convert %r {clamp
func.func @second_reader_of_a_move(%x: tensor<2x2xf32>) -> (!v, !v) {
  %m = npu.binary %x, %x {function = "add"} : tensor<2x2xf32>
  %r = npu.reshape %m : !v
  %y = npu.convert %r {clamp = [0.0, 6.0]} : !v
  return %y, %r : !v, !v
}
