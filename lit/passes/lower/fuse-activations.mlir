// RUN: npu-opt %s --fuse-activations | filecheck %s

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
