// RUN: npu-opt %s --canonicalize --check-numerics | filecheck %s

// CHECK-LABEL: @one_step
// CHECK-NOT: tf.For
// CHECK: tf.AddV2 %h
// CHECK-NOT: tf.For
func.func @one_step(%h: tensor<2xf32>, %xs: tensor<1x2xf32>) -> (tensor<2xf32>, tensor<1x2xf32>) {
  %last, %all = tf.For %h, %xs {count = 1, carried = 1} : tensor<2xf32>, tensor<1x2xf32> {
  ^bb0(%sum: tensor<2xf32>, %x: tensor<2xf32>):
    %next = tf.AddV2 %sum, %x : tensor<2xf32>
    tf.Yield %next, %sum
  }
  return %last, %all : tensor<2xf32>, tensor<1x2xf32>
}

// The second carried value feeds only itself, the third never changes, and nothing reads the rows.
// CHECK-LABEL: @unused
// CHECK-NEXT: tf.For %h {count = 3, carried = 1} : tensor<2xf32> {
// CHECK-NEXT: ^bb
// CHECK-NEXT: %next = tf.Mul %a, %k
// CHECK-NEXT: tf.Yield %next{{$}}
func.func @unused(%h: tensor<2xf32>, %k: tensor<2xf32>, %xs: tensor<3x2xf32>) -> tensor<2xf32> {
  %y, %total, %same, %all = tf.For %h, %h, %k, %xs {count = 3, carried = 3}
      : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<3x2xf32> {
  ^bb0(%a: tensor<2xf32>, %b: tensor<2xf32>, %c: tensor<2xf32>, %x: tensor<2xf32>):
    %next = tf.Mul %a, %c : tensor<2xf32>
    %sum = tf.AddV2 %b, %x : tensor<2xf32>
    tf.Yield %next, %sum, %c, %sum
  }
  return %y : tensor<2xf32>
}

// Nothing reads the last value of %b, but %a depends on it. Nor may %outer reuse %inner.
// CHECK-LABEL: @needed_by_another
// CHECK-NEXT: tf.For %h, %h {count = 3, carried = 2}
// CHECK: %inner = tf.Tanh %h
// CHECK: %outer = tf.Tanh %h
func.func @needed_by_another(%h: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %y, %unused = tf.For %h, %h {count = 3, carried = 2} : tensor<2xf32>, tensor<2xf32> {
  ^bb0(%a: tensor<2xf32>, %b: tensor<2xf32>):
    %inner = tf.Tanh %h : tensor<2xf32>
    %sum = tf.AddV2 %b, %inner : tensor<2xf32>
    tf.Yield %b, %sum
  }
  %outer = tf.Tanh %h : tensor<2xf32>
  return %y, %outer : tensor<2xf32>, tensor<2xf32>
}
