// RUN: npu-opt %s --fuse-residuals --check-numerics | filecheck %s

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

// CHECK-LABEL: @subtraction
// CHECK: npu.binary %c, %x
func.func @subtraction(%x: !f, %w: !f, %b: tensor<1xf32>) -> !f {
  %c = npu.conv %x, %w, %b : !f
  %y = npu.binary %c, %x {function = "sub"} : !f
  return %y : !f
}

// CHECK-LABEL: @added_to_itself
// CHECK: npu.binary %c, %c
func.func @added_to_itself(%x: !f, %w: !f, %b: tensor<1xf32>) -> !f {
  %c = npu.conv %x, %w, %b : !f
  %y = npu.binary %c, %c {function = "add"} : !f
  return %y : !f
}

// CHECK-LABEL: @broadcast
// CHECK: npu.binary %c, %z
func.func @broadcast(%x: !f, %w: !f, %b: tensor<1xf32>, %z: tensor<1x2x1x1xf32>) -> tensor<1x2x1x1xf32> {
  %c = npu.conv %x, %w, %b : !f
  %y = npu.binary %c, %z {function = "add"} : tensor<1x2x1x1xf32>
  return %y : tensor<1x2x1x1xf32>
}

// Fusing it would keep its input alive for longer.
// CHECK-LABEL: @earlier_convolution
// CHECK: npu.binary %c, %t
func.func @earlier_convolution(%x: !f, %w: !f, %b: tensor<1xf32>) -> !f {
  %c = npu.conv %x, %w, %b : !f
  %t = npu.unary %x {function = "tanh"} : !f
  %y = npu.binary %c, %t {function = "add"} : !f
  return %y : !f
}

// CHECK-LABEL: @two_adds
// CHECK-NEXT: npu.conv %x, %w, %b, %x
// CHECK-NEXT: npu.binary
func.func @two_adds(%x: !f, %w: !f, %b: tensor<1xf32>) -> !f {
  %c = npu.conv %x, %w, %b : !f
  %s = npu.binary %c, %x {function = "add"} : !f
  %y = npu.binary %s, %w {function = "add"} : !f
  return %y : !f
}

!q = tensor<1x4x4x1x!quant.uniform<i8:f32, 0.5:-3>>
!sums = tensor<1x4x4x1x!quant.uniform<i8:f32, 0.25:7>>

// The product is still rounded to its own type. It comes first, so the factors change places.
// CHECK-LABEL: @integers
// CHECK: npu.conv %x, %w, %b, %x {{.*}}product_scale = 0.25, product_zero_point = 7, alignment = [20, 1073741824, -1, 1073741824, 0, 1073741824, -18]
// CHECK-NEXT: return
func.func @integers(%x: !q) -> !q {
  %w = npu.constant dense<3> : tensor<1x1x1x1x!quant.uniform<i8:f32, 0.25>>
  %b = npu.constant dense<5> : tensor<1xi32>
  %c = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<1xi32>, shift = dense<0> : tensor<1xi8>} : !sums
  %y = npu.binary %x, %c {function = "add", alignment = [20, 1073741824, 0, 1073741824, -1, 1073741824, -18]} : !q
  return %y : !q
}
