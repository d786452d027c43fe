// RUN: npu-opt %s -p 'plan-memory{target=cortex-m4},lower-to-cmd,choose-kernels,pack-weights,pack-weights' -o %t.mlir
// RUN: filecheck %s < %t.mlir
// RUN: not npu-translate %t.mlir -o %t.npum 2>&1 | filecheck %s --check-prefix FILE
// RUN: npu-opt %s -p 'plan-memory{target=cortex-m4},lower-to-cmd,pack-weights' --check-numerics | filecheck %s --check-prefix PLAIN
// RUN: npu-opt %s -p 'plan-memory{target=cortex-m4},lower-to-cmd,choose-kernels,pack-weights{replaceable=true}' | filecheck %s --check-prefix LASTING
// RUN: sed 's/full_range/ful_range/' %t.mlir | not npu-opt 2>&1 | filecheck %s --check-prefix TYPO

// An even number of filters, of four inputs each. The bias loses 3 times each filter's sum.
// CHECK-NOT: tensor<3x1x1x2xi8>
// CHECK: %[[W:.*]] = cmd.constant {value = dense<[1, 2, 0, 0, 3, 4, 0, 0, 5, 6, 0, 0, 0, 0, 0, 0]>
// CHECK-NEXT: %[[B:.*]] = cmd.constant {value = dense<[91, 179, 267, 0]>
// CHECK: cmd.call "conv_int" %{{.*}}, %[[W]], %[[B]], {{.*}} variant dsp traits [full_range] packed
// CHECK: cmd.call "reduce_int" {{.*}} variant dsp traits [full_range] {
// LASTING: cmd.call "conv_int" {{.*}} variant dsp traits [steep] packed
// TYPO: 'ful_range' is no trait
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
