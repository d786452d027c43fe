// RUN: echo 'record { key: "dense" value { scale_d: 0.03125 offset_d: -3 scale_w: 0.25 } }' > %t
// RUN: echo 'record { key: "raw" value { scale_d: 0.03125 offset_d: 0 scale_w: 1 skip_fusion: 1 } }' >> %t
// RUN: npu-opt %s %close -p 'remember,record-inputs{record=%t},require-close{db=30}' --split-input-file --verify-diagnostics | filecheck %s

!row = tensor<1x2xf32>

// Only the recorded layer reads the rounded copy. Its weights wait for `record-weights`.
// CHECK-LABEL: @rounds_one_reader
// CHECK: quant.qcast %x : {{.*}}i8:f32, 0.03125:-3>
// CHECK-NEXT: %[[X:.*]] = quant.dcast
// CHECK-NEXT: tf.MatMul %[[X]], %w {{.*}}"dense"
// CHECK-NEXT: tf.MatMul %x, %w {{.*}}"plain"
// expected-warning @unknown {{these records match no layer with weights, nor a pool: raw}}
// expected-note @unknown {{have no record, and stay in floats: plain}}
func.func @rounds_one_reader(%x: !row) -> (!row, !row) {
  %w = tf.Const dense<[1.0, 2.0, 3.0, 4.0]> : tensor<2x2xf32>
  %y = tf.MatMul %x, %w : !row loc("dense")
  %z = tf.MatMul %x, %w : !row loc("plain")
  return %y, %z : !row, !row
}

// -----

// CHECK-LABEL: @skip_fusion
// CHECK: tf.Const dense<{{\[\[}}1], [2]]> : tensor<2x1x!quant.uniform<i8:f32, 1.0>>
// expected-warning @unknown {{match no layer with weights, nor a pool: dense}}
func.func @skip_fusion(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = tf.Const dense<[1.0, 2.0]> : tensor<2x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32> loc("raw")
  return %y : tensor<1x1xf32>
}

// -----

// expected-error @unknown {{the record is another model's: there is no float layer 'dense'}}
func.func @computed_weights(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = tf.MatMul %x, %x : tensor<2x2xf32> loc("dense")
  return %y : tensor<2x2xf32>
}
