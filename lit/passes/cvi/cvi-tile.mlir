// RUN: npu-opt %s --cvi-tile --check-numerics | filecheck %s
// RUN: npu-opt %s --cvi-tile=fuse=false --check-numerics | filecheck %s --check-prefix=APART

!t = tensor<8x256x256xi8>

// A channel takes two lanes' worth of bytes. The second tile gets a row from the first.
// CHECK-NOT: %a =
// CHECK: cvi.load %x
// CHECK: cvi.max {{.*}}, 0 : i8
// CHECK: cvi.copy {{.*}} to %halo
// CHECK: cvi.max_pool
// CHECK: cvi.store {{.*}} to %y[0 :
// CHECK: cvi.copy %halo
// CHECK-NOT: cvi.step

// APART: cvi.store {{.*}} to %a[0 :
// APART: cvi.load %a[0 :
// APART: cvi.max_pool
func.func @main(%t: !t {npu.name = "x"}) -> (!t {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<524288xi8, "main">
  %y = cmd.alloc : memref<524288xi8, "main">
  %a = cmd.alloc : memref<524288xi8, "main">
  cvi.step %a[0 : 8x256x256xi8] {
    cvi.max %x[0 : 8x256x256xi8], 0 : i8 to %a[0 : 8x256x256xi8]
  }
  cvi.step %y[0 : 8x256x256xi8] {
    cvi.max_pool %a[0 : 8x256x256xi8] to %y[0 : 8x256x256xi8] {b_h = 2, b_w = 1, top = 1, pad_value = 65408}
  }
  %r = cmd.output %y : !t
  return %r : !t
}
