// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %python -c "import numpy; numpy.save('x.npy', numpy.float32([[[-2, -1, 1, 2], [2, 2, 0, 0]]]))"
// RUN: npuc compile --load %S/../../examples/plugin/int8_op.py %s --%small --calibration x.npy --integer-io -o net.c -o net.mlir
// RUN: filecheck %s --check-prefix IR < net.mlir
// RUN: cc -std=c99 -Wall -Wextra -Werror -I. %S/Inputs/int8_op_main.c net.c -o net
// RUN: ./net | filecheck %s

// IR-NOT: npu.convert
// IR: npu.constant dense<[32, -64, 95, 127]>
// IR-NEXT: example.scaled_square {{.*}}npu.engine = "vector"{{.*}}!quant.uniform<i8
// IR-NOT: npu.convert

// CHECK: 2.0 -1.0 1.5 8.0 2.0 -4.0 0.0 0.0
func.func @main(%x: tensor<2x4xf32> {npu.name = "x"}) -> (tensor<2x4xf32> {npu.name = "y"}) {
  %gain = tf.Const dense<[0.5, -1.0, 1.5, 2.0]> : tensor<4xf32>
  %y = example.scaled_square %x, %gain : tensor<2x4xf32> loc("square")
  return %y : tensor<2x4xf32>
}
