// RUN: %python %S/../Inputs/make_samples.py %t.npy 1,1 2,2 3,3
// RUN: npu-opt %s -p 'equalize{data=%t.npy}' --check-numerics | filecheck %s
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
// IO: return
func.func @after_a_table(%x: !row) -> !row {
  %w = tf.Const dense<[1.0, 0.0, 0.0, 0.01]> : tensor<2x2xf32>
  %v = tf.Const dense<[1.0, 1.0, 100.0, 100.0]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : !row
  %t = tf.Tanh %h : !row
  %y = tf.MatMul %t, %v : !row loc("reader")
  return %y : !row
}

// CHECK-LABEL: @even_already
// CHECK: [1.0, 0.0], [0.0, 1.0]
// CHECK-NOT: tf.Mul
func.func @even_already(%x: !row) -> !row {
  %w = tf.Const dense<[1.0, 0.0, 0.0, 1.0]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : !row
  %r = tf.Relu %h : !row
  %y = tf.MatMul %r, %w : !row
  return %y : !row
}

// The caller must get the channels as they were.
// CHECK-LABEL: @also_an_output
// IO-LABEL: @also_an_output
// IO: [1.0, 0.0], [0.0, 0.01]
// IO: [1.0, 1.0], [100.0, 100.0]
func.func @also_an_output(%x: !row) -> (!row, !row) {
  %w = tf.Const dense<[1.0, 0.0, 0.0, 0.01]> : tensor<2x2xf32>
  %v = tf.Const dense<[1.0, 1.0, 100.0, 100.0]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : !row
  %y = tf.MatMul %h, %v : !row
  return %y, %h : !row, !row
}

// Both terms of a sum take the gain.
// CHECK-LABEL: @residual
// CHECK-NOT: 0.01]
// CHECK-NOT: 0.02]
// CHECK: return
func.func @residual(%x: !row) -> !row {
  %u = tf.Const dense<[1.0, 0.0, 0.0, 0.02]> : tensor<2x2xf32>
  %w = tf.Const dense<[1.0, 0.0, 0.0, 0.01]> : tensor<2x2xf32>
  %v = tf.Const dense<[1.0, 1.0, 100.0, 100.0]> : tensor<2x2xf32>
  %a = tf.MatMul %x, %u : !row
  %b = tf.MatMul %x, %w : !row
  %sum = tf.AddV2 %a, %b : !row
  %y = tf.MatMul %sum, %v : !row
  return %y : !row
}

// CHECK-LABEL: @quantized_already
// CHECK: [1.0, 0.0], [0.0, 0.01]
// CHECK: [1.0, 1.0], [100.0, 100.0]
func.func @quantized_already(%x: !row) -> tensor<1x2x!quant.uniform<i8:f32, 0.5>> {
  %w = tf.Const dense<[1.0, 0.0, 0.0, 0.01]> : tensor<2x2xf32>
  %v = tf.Const dense<[1.0, 1.0, 100.0, 100.0]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : !row
  %y = tf.MatMul %h, %v : !row
  %q = quant.qcast %y : tensor<1x2x!quant.uniform<i8:f32, 0.5>>
  return %q : tensor<1x2x!quant.uniform<i8:f32, 0.5>>
}
