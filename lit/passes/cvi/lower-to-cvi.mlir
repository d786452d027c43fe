// RUN: npu-opt %s --plan-memory=reuse=false --bufferize --lower-to-cvi -o %t.mlir
// RUN: filecheck %s < %t.mlir
// RUN: npu-translate %t.mlir -o %t.cvimodel
// RUN: npu-translate %t.cvimodel | filecheck %s
// RUN: not npu-opt %s --lower-to-cvi 2>&1 | filecheck %s --check-prefix=EARLY
// RUN: npu-opt %t.mlir --lower-to-cvi | diff - %t.mlir

!x = tensor<1x4x4x2xf32>

// CHECK: cvi.cast
// CHECK: cvi.routine {
// CHECK: cvi.load
// CHECK: cvi.max_pool {{.*}}wait = 1
// CHECK: cvi.store {{.*}}wait = 1
// CHECK: cvi.cast

// EARLY: run bufferize first
func.func @main(%x: !x {npu.name = "x"}) -> (!x {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %y = npu.pool %x {function = "max", ksize = [1, 2], padding = [0, 0, 0, 1]} : !x
  return %y : !x
}
