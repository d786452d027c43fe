// RUN: npu-opt %s --dce --check-numerics | filecheck %s

// CHECK-LABEL: @unread
// CHECK-NEXT: %c = tf.Relu %x {{.*}} loc("kept")
// CHECK-NEXT: return %c
func.func @unread(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = tf.Tanh %x : tensor<4xf32>
  %b = tf.Exp %a : tensor<4xf32>
  %c = tf.Relu %x : tensor<4xf32> loc("kept")
  return %c : tensor<4xf32>
}

// CHECK-LABEL: @read_in_a_loop
// CHECK-NEXT: tf.Tanh
// CHECK-NEXT: tf.For
// CHECK: tf.AddV2
// CHECK-NEXT: tf.Yield
func.func @read_in_a_loop(%x: tensor<4xf32>) -> tensor<4xf32> {
  %k = tf.Tanh %x : tensor<4xf32>
  %last = tf.For %x {count = 3, carried = 1} : tensor<4xf32> {
  ^bb0(%sum: tensor<4xf32>):
    %next = tf.AddV2 %sum, %k : tensor<4xf32>
    %unread = tf.Exp %next : tensor<4xf32>
    tf.Yield %next
  }
  return %last : tensor<4xf32>
}
