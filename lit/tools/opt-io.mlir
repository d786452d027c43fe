// Files, pipes and the generic form all give the same text.
// RUN: npu-opt %s | filecheck %s
// RUN: npu-opt %s > %t.inline
// RUN: npu-opt --mlir-print-op-generic < %s | tee %t.generic | npu-opt - | diff - %t.inline
// RUN: filecheck %s --check-prefix=GENERIC < %t.generic

// A file keeps large arrays in an archive beside it.
// RUN: npu-opt %s -o %t.mlir
// RUN: filecheck %s --check-prefix=STORED < %t.mlir
// RUN: npu-opt %t.mlir | diff - %t.inline
// RUN: mv %t.weights.npz %t.moved.npz
// RUN: npu-opt --weights %t.moved.npz < %t.mlir | diff - %t.inline

// A failure leaves the earlier output alone.
// RUN: not npu-opt %t.mlir -o %t.inline 2>&1 | filecheck %s --check-prefix=MISSING
// RUN: filecheck %s < %t.inline

// CHECK: tf.Const base64<"{{.*}}"> : tensor<100xf32>
// CHECK-NEXT: tf.Mul {{.*}} loc("block/scale")
// GENERIC: "tf.Mul"(
// STORED: tf.Const stored<"{{[0-9a-f]+}}"> : tensor<100xf32>
// MISSING: .mlir:3: error: weights {{.*}} are missing; {{.*}} --weights
func.func @main(%x: tensor<100xf32>) -> tensor<100xf32> {
  %w = tf.Const dense<0.5> : tensor<100xf32>
  %y = tf.Mul %x, %w : tensor<100xf32> loc("block/scale")
  return %y : tensor<100xf32>
}
