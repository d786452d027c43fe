// RUN: npu-opt %s --cvi-place --cvi-synchronize --check-numerics | filecheck %s

!t = tensor<16384xi8>

// The second load needs no wait, since the store before it has waited for the same command.
// CHECK: cvi.routine {
// CHECK: cvi.load {{.*}}xi8]{{$}}
// CHECK-NEXT: cvi.max {{.*}} {wait = 1}
// CHECK-NEXT: cvi.store {{.*}} {wait = 1}
// CHECK: cvi.load {{.*}}xi8]{{$}}
// CHECK-NEXT: cvi.min {{.*}} {wait = 3}
// CHECK-NEXT: cvi.store {{.*}} {wait = 2}
func.func @main(%t: !t {npu.name = "x"}) -> (!t {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<16384xi8, "main">
  %y = cmd.alloc : memref<16384xi8, "main">
  %p = cmd.alloc {offset = 0} : memref<1024xi8, "local">
  cvi.load %x[0 : 8x1x1024xi8] to %p[0 : 8x1x1024xi8]
  cvi.max %p[0 : 8x1x1024xi8], 0 : i8 to %p[0 : 8x1x1024xi8]
  cvi.store %p[0 : 8x1x1024xi8] to %y[0 : 8x1x1024xi8]
  %q = cmd.alloc {offset = 0} : memref<1024xi8, "local">
  cvi.load %x[8192 : 8x1x1024xi8] to %q[0 : 8x1x1024xi8]
  cvi.min %q[0 : 8x1x1024xi8], 9 : i8 to %q[0 : 8x1x1024xi8]
  cvi.store %q[0 : 8x1x1024xi8] to %y[8192 : 8x1x1024xi8]
  %r = cmd.output %y : !t
  return %r : !t
}
