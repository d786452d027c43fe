// IR on stdin becomes a .npum on stdout, but C is two files and needs a name.
// RUN: npu-opt %s --compile -o %t.mlir
// RUN: npu-translate --emit npum < %t.mlir > %t.npum
// RUN: npuc inspect %t.npum | filecheck %s
// RUN: not npu-translate %t.mlir --emit c 2>&1 | filecheck %s --check-prefix=STDOUT

// CHECK: Inputs
// CHECK-NEXT: input0 float32[4]
// CHECK: Layers
// CHECK: 激活 npu.{{.*}} fp32
// STDOUT: error: c takes 2 files; name the first with -o
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tf.Tanh %x : tensor<4xf32> loc("激活")
  return %y : tensor<4xf32>
}
