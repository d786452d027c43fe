// RUN: npu-opt %s -p 'plan-memory{target=ascend310},assign-engines{target=ascend310}' -o %t.mlir
// RUN: npu-opt %t.mlir -p 'schedule,check-schedule' --check-numerics | filecheck %s
// RUN: npu-opt %t.mlir -p 'schedule{opt=O0},check-schedule' | filecheck %s --check-prefix PLAIN
// RUN: npu-opt %s -p 'plan-memory{target=leo},assign-engines{target=leo},schedule,check-schedule' | filecheck %s --check-prefix UNBUFFERED
// RUN: not npu-opt %s -p 'plan-memory,schedule' 2>&1 | filecheck %s --check-prefix CPU

// The decisions are text: they can be edited, and the checker judges the edit.
// RUN: npu-opt %t.mlir --schedule | sed 's/npu.tile = array<i64: [0-9]*/npu.tile = array<i64: 128/' > %t.tall.mlir
// RUN: not npu-opt %t.tall.mlir --check-schedule 2>&1 | filecheck %s --check-prefix TALL

!image = tensor<1x128x128x64xf16>

// CHECK: npu.on_chip = array<i64: 2097152, {{[0-9]+}}, 2>
// CHECK: npu.conv {{.*}}npu.tile = {{.*}}npu.buffering = "double", npu.cores = array<i64: 2, 1>, npu.kept = array<i64: 0>}
// CHECK-NEXT: npu.pool
// CHECK-NOT: npu.kept
// PLAIN: npu.on_chip = array<i64: 0, {{[0-9]+}}, 1>
// PLAIN: npu.conv {{.*}}npu.buffering = "single"}
// UNBUFFERED: npu.on_chip = array<i64: 0, 0, 1>
// UNBUFFERED-NOT: npu.tile
// CPU: target 'host' has no NPU
// TALL: has tiles that need {{[0-9]+}} bytes, but each core has
func.func @main(%x: !image, %w: tensor<64x3x3x64xf16>, %b: tensor<64xf32>) -> tensor<1x64x64x64xf16> {
  %c = npu.conv %x, %w, %b {padding = [1, 1, 1, 1]} : !image
  %y = npu.pool %c {function = "max", ksize = [2, 2], strides = [2, 2]} : tensor<1x64x64x64xf16>
  return %y : tensor<1x64x64x64xf16>
}
