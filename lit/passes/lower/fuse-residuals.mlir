// RUN: npu-opt %s --fuse-residuals | filecheck %s

!f = tensor<1x1x1x1xf32>

// CHECK-LABEL: @fused
// CHECK-NEXT: npu.conv %x, %w, %b, %x {clamp = [0.0, inf]} {{.*}}["conv", "add"]
// CHECK-NEXT: return
func.func @fused(%x: !f, %w: !f, %b: tensor<1xf32>) -> !f {
  %c = npu.conv %x, %w, %b : !f loc("conv")
  %y = npu.binary %x, %c {function = "add", clamp = [0.0, inf]} : !f loc("add")
  return %y : !f
}

// CHECK-LABEL: @activation_before_the_add
// CHECK: npu.binary %c, %x
func.func @activation_before_the_add(%x: !f, %w: !f, %b: tensor<1xf32>) -> !f {
  %c = npu.conv %x, %w, %b {clamp = [0.0, inf]} : !f
  %y = npu.binary %c, %x {function = "add"} : !f
  return %y : !f
}

// CHECK-LABEL: @second_reader
// CHECK: npu.binary %c, %x
func.func @second_reader(%x: !f, %w: !f, %b: tensor<1xf32>) -> (!f, !f) {
  %c = npu.conv %x, %w, %b : !f
  %y = npu.binary %c, %x {function = "add"} : !f
  return %y, %c : !f, !f
}
