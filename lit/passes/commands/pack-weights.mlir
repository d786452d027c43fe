// RUN: npu-opt %s -p 'plan-memory{target=cortex-m4},lower-to-cmd,choose-kernels,pack-weights,pack-weights' -o %t.mlir
// RUN: filecheck %s < %t.mlir
// RUN: not npu-translate %t.mlir -o %t.npum 2>&1 | filecheck %s --check-prefix FILE
// RUN: npu-opt %s -p 'plan-memory{target=cortex-m4},lower-to-cmd,pack-weights' --check-numerics | filecheck %s --check-prefix PLAIN

// Blocks of two filters and four inputs, as words. The bias loses 3 times each filter's sum.
// CHECK-NOT: tensor<3x1x1x2xi8>
// CHECK: %[[W:.*]] = cmd.constant {value = dense<{{.*}}513], [1027{{.*}}1541], [0{{.*}} : tensor<2x1x2x1xi32>}
// CHECK-NEXT: %[[B:.*]] = cmd.constant {value = dense<[91, 179, 267]>
// CHECK-NEXT: cmd.call "conv_int" %{{.*}}, %[[W]], %[[B]], {{.*}} variant dsp packed
// FILE: its weights are packed for emitted C
// PLAIN: tensor<3x1x1x2xi8>
// PLAIN-NOT: packed
!x = tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:3>>
!y = tensor<1x4x4x3x!quant.uniform<i8:f32, 4.0>>

func.func @main(%x: !x) -> !y {
  %w = npu.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<3x1x1x2x!quant.uniform<i8:f32, 1.0>>
  %b = npu.constant dense<[100, 200, 300]> : tensor<3xi32>
  %a = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<3xi32>, shift = dense<-2> : tensor<3xi8>} : !y
  %y = npu.pool %a {function = "max", ksize = [1, 1]} : !y
  return %y : !y
}
