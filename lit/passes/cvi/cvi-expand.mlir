// RUN: npu-opt %s --cvi-expand | filecheck %s

!x = tensor<1x4x4x2xf32>

// CHECK-LABEL: @softmax
// CHECK-NOT: npu.softmax
// CHECK: npu.reduce %x {{.*}}"max"
// CHECK: npu.unary {{.*}}"exp"
// CHECK: npu.reduce {{.*}}"sum"
// CHECK: npu.unary {{.*}}"reciprocal"
func.func @softmax(%x: !x {npu.name = "x"}) -> !x {
  %y = npu.softmax %x {axes = [3]} : !x
  return %y : !x
}

// CHECK-LABEL: @dilated_pool
// CHECK-NOT: npu.pool
// CHECK: npu.binary {{.*}}"max"
func.func @dilated_pool(%x: !x {npu.name = "x"}) -> tensor<1x4x2x2xf32> {
  %y = npu.pool %x {function = "max", ksize = [1, 2], dilations = [1, 2]} : tensor<1x4x2x2xf32>
  return %y : tensor<1x4x2x2xf32>
}

// CHECK-LABEL: @distant_rows
// CHECK: npu.concat {{.*}} : tensor<1x4x4x4xf32>
// CHECK-NOT: dilations
func.func @distant_rows(%x: tensor<1x20x4x2xf32> {npu.name = "x"}) -> tensor<1x4x4x1xf32> {
  %w = npu.constant dense<1.0> : tensor<1x2x1x2xf32>
  %b = npu.constant dense<0.0> : tensor<1xf32>
  %y = npu.conv %x, %w, %b {dilations = [16, 1]} : tensor<1x4x4x1xf32>
  return %y : tensor<1x4x4x1xf32>
}

// CHECK-LABEL: @prime_vector
// CHECK: tensor<1x1x1x1536xf32>
// CHECK: npu.conv
func.func @prime_vector(%x: tensor<1x1x1x1031xf32> {npu.name = "x"}) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<1.0> : tensor<1x1x1x1031xf32>
  %b = npu.constant dense<0.0> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @input_returned
// CHECK-NEXT: npu.copy %x
func.func @input_returned(%x: !x {npu.name = "x"}) -> !x {
  return %x : !x
}

// The chip has these.
// CHECK-LABEL: @left_alone
// CHECK-NEXT: npu.pool %x
// CHECK-NEXT: npu.binary {{.*}}"add"
// CHECK-NEXT: func.return
func.func @left_alone(%x: !x {npu.name = "x"}) -> !x {
  %a = npu.pool %x {function = "max", ksize = [1, 2], padding = [0, 0, 0, 1]} : !x
  %y = npu.binary %a, %x {function = "add"} : !x
  return %y : !x
}
