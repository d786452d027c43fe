// RUN: npu-opt %s --compile -o %t.mlir
// RUN: npu-opt %t.mlir --legalize-for-tosa='floats' --check-numerics | filecheck %s
// RUN: not npu-opt %t.mlir --legalize-for-tosa 2>&1 | filecheck %s --check-prefix INT8

// INT8: layer 'root': {{.*}} but TOSA is written in int8

// CHECK-LABEL: @main(
// CHECK-NOT: npu.offsets
// CHECK: npu.unary {{.*}} {function = "sigmoid"}
// CHECK-NEXT: "rsqrt"
// CHECK-NEXT: "reciprocal"
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %s = tf.Sigmoid %x : tensor<4xf32> loc("root")
  %y = tf.Sqrt %s : tensor<4xf32> loc("root")
  return %y : tensor<4xf32>
}
