// RUN: npu-opt %s --join-batch --check-numerics | filecheck %s

!parts = tensor<4x2x3xf32>
!part = tensor<2x3xf32>

// CHECK-LABEL: @parts(
// CHECK-NEXT: %[[C:.*]] = npu.constant
// CHECK-NEXT: %[[A:.*]] = npu.binary %x, %[[C]] {{.*}} : tensor<8x3xf32> loc("add")
// CHECK-NEXT: %[[B:.*]] = npu.reshape %[[A]] : tensor<8x3x1xf32> loc("view")
// CHECK-NEXT: return %[[A]], %[[B]]
func.func @parts(%x: tensor<8x3xf32>) -> (tensor<8x3xf32>, tensor<8x3x1xf32>) {
  %c = npu.constant dense<[[1.0, 2.0, 3.0]]> : tensor<1x3xf32>
  %parts = npu.reshape %x : !parts
  %as, %bs = npu.for %parts {count = 4, carried = 0} : !parts, tensor<4x2x3x1xf32> {
  ^bb0(%part: !part):
    %a = npu.binary %part, %c {function = "add"} : !part loc("add")
    %b = npu.reshape %a : tensor<2x3x1xf32> loc("view")
    npu.yield %a, %b
  }
  %y = npu.reshape %as : tensor<8x3xf32>
  %z = npu.reshape %bs : tensor<8x3x1xf32>
  return %y, %z : tensor<8x3xf32>, tensor<8x3x1xf32>
}

// With one entry in a part, the constant looks like a part too.
// CHECK-LABEL: @single_entries(
// CHECK-NOT: npu.for
// CHECK: npu.binary {{.*}} : tensor<4x3xf32>
// CHECK-NEXT: npu.reshape {{.*}} : tensor<4x1x3xf32>
func.func @single_entries(%x: tensor<4x1x3xf32>) -> tensor<4x1x3xf32> {
  %c = npu.constant dense<[[1.0, 2.0, 3.0]]> : tensor<1x3xf32>
  %y = npu.for %x {count = 4, carried = 0} : tensor<4x1x3xf32> {
  ^bb0(%part: tensor<1x3xf32>):
    %a = npu.binary %part, %c {function = "add"} : tensor<1x3xf32>
    npu.yield %a
  }
  return %y : tensor<4x1x3xf32>
}

// CHECK-LABEL: @mixes_entries(
// CHECK-NEXT: npu.for
func.func @mixes_entries(%x: !parts) -> !parts {
  %y = npu.for %x {count = 4, carried = 0} : !parts {
  ^bb0(%part: !part):
    %a = npu.unary %part {function = "tanh"} : !part
    %b = npu.softmax %a {axes = [0]} : !part
    npu.yield %b
  }
  return %y : !parts
}

// CHECK-LABEL: @constant_for_each_entry(
// CHECK-NEXT: npu.constant
// CHECK-NEXT: npu.for
func.func @constant_for_each_entry(%x: !parts) -> !parts {
  %c = npu.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %y = npu.for %x {count = 4, carried = 0} : !parts {
  ^bb0(%part: !part):
    %a = npu.binary %part, %c {function = "add"} : !part
    npu.yield %a
  }
  return %y : !parts
}

// CHECK-LABEL: @carries(
// CHECK-NEXT: npu.for
func.func @carries(%h: !part, %x: !parts) -> !part {
  %y = npu.for %h, %x {count = 4, carried = 1} : !part {
  ^bb0(%sum: !part, %part: !part):
    %a = npu.binary %sum, %part {function = "add"} : !part
    npu.yield %a
  }
  return %y : !part
}
