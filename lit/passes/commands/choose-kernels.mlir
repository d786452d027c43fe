// RUN: npu-opt %s -p 'plan-memory{target=cortex-m55},lower-to-cmd,choose-kernels' --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'plan-memory{target=portable},lower-to-cmd,choose-kernels' | filecheck %s --check-prefix SCALAR
// RUN: npu-opt %s -p 'plan-memory{target=cortex-m4},lower-to-cmd' | sed -E 's/ scratch %[a-z_0-9]+//' | npu-opt -p choose-kernels 2>&1 | filecheck %s --check-prefix SLOW
// RUN: env NPU_MLIR_ISA=portable npu-opt %s -p 'plan-memory,lower-to-cmd,choose-kernels' | filecheck %s --check-prefix PORTABLE

// CHECK: cmd.call "conv_int" {{.*}} variant helium {
// CHECK: cmd.call "reduce_int" {{.*}} variant helium {
// CHECK: cmd.call "reduce_int"
// CHECK-NOT: variant
// SCALAR: cmd.call "conv_int" {{.*}} variant scalar {
// SLOW: gets a slower kernel, since it has too little scratch
// PORTABLE: cmd.call "conv_int"
// PORTABLE-NOT: variant
!x = tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:3>>
!y = tensor<1x4x4x3x!quant.uniform<i8:f32, 4.0>>

func.func @main(%x: !x) -> tensor<1x4x1x3xi32> {
  %w = npu.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<3x1x1x2x!quant.uniform<i8:f32, 1.0>>
  %b = npu.constant dense<[100, 200, 300]> : tensor<3xi32>
  %a = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<3xi32>, shift = dense<-2> : tensor<3xi8>} : !y
  %y = npu.pool %a {function = "max", ksize = [1, 1]} : !y
  %z = npu.reduce %y {function = "argmax", axes = [2]} : tensor<1x4x1x3xi32>
  return %z : tensor<1x4x1x3xi32>
}
