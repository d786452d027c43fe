// RUN: npu-opt %s -p 'plan-memory{%small},assign-engines{%small},schedule' -o %t.placed.mlir
// RUN: npu-opt %t.placed.mlir --lower-to-cmd --lower-to-cmd --check-numerics -o %t.cmd.mlir
// RUN: filecheck %s < %t.cmd.mlir

// An emitter lowers placed IR by the same passes.
// RUN: npu-translate %t.placed.mlir -o %t.a/m.c && npu-translate %t.cmd.mlir -o %t.b/m.c
// RUN: diff %t.a/m.c %t.b/m.c

// CHECK-NOT: = npu.
// CHECK: cmd.launch {
// CHECK-NEXT: cmd.alloc {offset = 0} : memref<{{.*}}, "local">
// CHECK: cmd.signal host to load
!image = tensor<1x16x8x4xf32>
!wide = tensor<1x16x8x16xf32>

func.func @main(%x: !image) -> !image {
  %up = npu.constant dense<0.25> : tensor<16x1x1x4xf32>
  %down = npu.constant dense<0.125> : tensor<4x1x1x16xf32>
  %b16 = npu.constant dense<1.0> : tensor<16xf32>
  %b4 = npu.constant dense<1.0> : tensor<4xf32>
  %a = npu.conv %x, %up, %b16 : !wide loc("up")
  %y = npu.conv %a, %down, %b4 : !image loc("down")
  return %y : !image
}
