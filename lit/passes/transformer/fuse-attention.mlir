// RUN: npu-opt %s --fuse-attention --check-numerics | filecheck %s

!tokens = tensor<1x5x2x4xf32>
!heads = tensor<1x2x5x4xf32>
!scores = tensor<1x2x5x5xf32>
!rows = tensor<5x4xf32>
!square = tensor<5x5xf32>
!q = !quant.uniform<i8:f32, 0.02:3>
!p = !quant.uniform<i8:f32, 0.003921569:-128>

// CHECK-LABEL: @heads_stay_where_they_lie
// CHECK: npu.attention %x, %x, %x, %{{.*}} {sizes = [1, 2, 2, 5, 5, 4, 4], query_view = [0, 0, 4, 8, 1]
// CHECK-SAME: scale = 0.5} : tensor<1x5x2x4xf32>
// CHECK-NEXT: return
func.func @heads_stay_where_they_lie(%x: !tokens, %mask: tensor<5xf32>) -> !tokens {
  %half = npu.constant dense<0.5> : tensor<f32>
  %h = npu.transpose %x {perm = [0, 2, 1, 3]} : !heads
  %k = npu.transpose %x {perm = [0, 2, 3, 1]} : tensor<1x2x4x5xf32>
  %s = npu.matmul %h, %k : !scores
  %scaled = npu.binary %s, %half {function = "mul"} : !scores
  %masked = npu.binary %scaled, %mask {function = "add"} : !scores
  %p = npu.softmax %masked {axes = [3]} : !scores
  %m = npu.matmul %p, %h : !heads
  %y = npu.transpose %m {perm = [0, 2, 1, 3]} : !tokens
  return %y : !tokens
}

// CHECK-LABEL: @keys_times_queries
// CHECK: npu.attention %q, %k, %k {{.*}}query_view = [0, 0, 0, 1, 3]{{.*}}heads_first = true
func.func @keys_times_queries(%q: tensor<4x3xf32>, %k: !rows) -> tensor<3x4xf32> {
  %s = npu.matmul %k, %q : tensor<5x3xf32>
  %p = npu.softmax %s {axes = [0]} : tensor<5x3xf32>
  %t = npu.transpose %p {perm = [1, 0]} : tensor<3x5xf32>
  %y = npu.matmul %t, %k : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @in_int8
// CHECK-NEXT: npu.attention %x, %x, %x
// CHECK-NEXT: npu.reshape
// CHECK-NEXT: return
func.func @in_int8(%x: tensor<5x4x!q>) -> !rows {
  %k = npu.transpose %x {perm = [1, 0]} : tensor<4x5x!q>
  %s = npu.matmul %x, %k : !square
  %p = npu.softmax %s {axes = [1]} : !square
  %peaks = npu.reduce %p {clamp = [1.0e-20, inf], axes = [1], function = "max"} : tensor<5x1xf32>
  %unit = npu.binary %p, %peaks {function = "div"} : !square
  %bytes = npu.convert %unit : tensor<5x5x!p>
  %m = npu.matmul %bytes, %x : !rows
  %y = npu.binary %m, %peaks {function = "mul"} : !rows
  return %y : !rows
}

// CHECK-LABEL: @softmax_over_the_queries
// CHECK-NOT: npu.attention
func.func @softmax_over_the_queries(%x: !square) -> !square {
  %s = npu.matmul %x, %x : !square
  %p = npu.softmax %s {axes = [0]} : !square
  %y = npu.matmul %p, %x : !square
  return %y : !square
}

// CHECK-LABEL: @scores_with_another_reader
// CHECK-NOT: npu.attention
func.func @scores_with_another_reader(%x: !square) -> (!square, !square) {
  %s = npu.matmul %x, %x : !square
  %p = npu.softmax %s {axes = [1]} : !square
  %y = npu.matmul %p, %x : !square
  return %y, %s : !square, !square
}

// CHECK-LABEL: @capped_scores
// CHECK-NOT: npu.attention
func.func @capped_scores(%x: !square) -> !square {
  %s = npu.matmul %x, %x : !square
  %t = npu.unary %s {function = "tanh"} : !square
  %p = npu.softmax %t {axes = [1]} : !square
  %y = npu.matmul %p, %x : !square
  return %y : !square
}

// CHECK-LABEL: @rounded_before_a_transpose
// CHECK-NEXT: npu.attention %q, %k, %k
func.func @rounded_before_a_transpose(%q: tensor<4x3x!q>, %k: tensor<5x4x!q>) -> tensor<3x4xf32> {
  %s = npu.matmul %k, %q : tensor<5x3xf32>
  %p = npu.softmax %s {axes = [0]} : tensor<5x3xf32>
  %peaks = npu.reduce %p {clamp = [1.0e-20, inf], axes = [0], function = "max"} : tensor<1x3xf32>
  %unit = npu.binary %p, %peaks {function = "div"} : tensor<5x3xf32>
  %bytes = npu.convert %unit : tensor<5x3x!p>
  %t = npu.transpose %bytes {perm = [1, 0]} : tensor<3x5x!p>
  %m = npu.matmul %t, %k : tensor<3x4xf32>
  %column = npu.reshape %peaks : tensor<3x1xf32>
  %y = npu.binary %m, %column {function = "mul"} : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}
