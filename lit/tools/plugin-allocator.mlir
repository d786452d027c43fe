// RUN: npu-opt --load %S/../../examples/plugin/allocator.py %s -p 'plan-memory{target=portable reuse=false},largest-first' --check-numerics | filecheck %s
// RUN: npuc compile --load %S/../../examples/plugin/allocator.py %s --target portable --no-reuse-memory --after plan-memory=largest-first -o %t/m.c
// RUN: filecheck %s --check-prefix HEADER < %t/m.h

// CHECK: npu.arena = array<i64: 96, 96>
// CHECK-NEXT: npu.broadcast {{.*}}npu.offsets = array<i64: 0>
// CHECK-NEXT: npu.reduce {{.*}}npu.offsets = array<i64: 64>
// CHECK-NEXT: npu.unary {{.*}}npu.offsets = array<i64: 0>
// HEADER: #define M_RAM_BYTES 96
func.func @main(%x: tensor<4xf32>) -> tensor<2x1x4xf32> {
  %a = npu.broadcast %x : tensor<2x2x4xf32>
  %b = npu.reduce %a {axes = [1], function = "sum"} : tensor<2x1x4xf32>
  %c = npu.unary %b {function = "exp"} : tensor<2x1x4xf32>
  return %c : tensor<2x1x4xf32>
}
