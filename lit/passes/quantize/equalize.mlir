// RUN: %python %S/../Inputs/make_samples.py %t.npy 1,1 2,2 3,3
// RUN: npu-opt %s -p 'equalize{data=%t.npy}' | filecheck %s
// RUN: npu-opt %s -p 'equalize{data=%t.npy integer-io}' | filecheck %s --check-prefix IO

!row = tensor<1x2xf32>

// The weak channel's weight grows in the first layer, and shrinks in the second.
// CHECK-LABEL: @across_relu
// CHECK-NEXT: tf.Const dense<{{.*}}[1.0, 0.0], [0.0, 0.1{{[0-9]*}}]
// CHECK-NOT: tf.Mul
// CHECK: [1.0, 1.0], [5.{{[0-9]*}}, 5.{{[0-9]*}}]
func.func @across_relu(%x: !row) -> !row {
  %w = tf.Const dense<[1.0, 0.0, 0.0, 0.01]> : tensor<2x2xf32>
  %v = tf.Const dense<[1.0, 1.0, 100.0, 100.0]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : !row
  %r = tf.Relu %h : !row
  %y = tf.MatMul %r, %v : !row
  return %y : !row
}

// CHECK-LABEL: @after_a_table
// CHECK: [1.0, 0.0], [0.0, 0.01]
// CHECK: tf.Tanh
// CHECK: tf.Mul {{.*}}"reader/equalize"
// IO-LABEL: @after_a_table
// IO-NOT: tf.Mul
// IO: [1.0, 1.0], [100.0, 100.0]
// IO-NOT: tf.Mul
func.func @after_a_table(%x: !row) -> !row {
  %w = tf.Const dense<[1.0, 0.0, 0.0, 0.01]> : tensor<2x2xf32>
  %v = tf.Const dense<[1.0, 1.0, 100.0, 100.0]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : !row
  %t = tf.Tanh %h : !row
  %y = tf.MatMul %t, %v : !row loc("reader")
  return %y : !row
}
