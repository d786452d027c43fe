// RUN: npu-opt %s --cvi-prefetch --check-numerics | filecheck %s

!t = tensor<16384xi8>

// CHECK-LABEL: @hoisted
// CHECK: %p = cmd.alloc {offset = 1024}
// CHECK: %q = cmd.alloc {offset = 0}
// CHECK-NEXT: cvi.load %x[8192
// CHECK-NEXT: cvi.max
func.func @hoisted(%t: !t {npu.name = "x"}) -> (!t {npu.name = "y"}) attributes {npu.target = "cv181x"} {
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

// CHECK-LABEL: @no_room
// CHECK: cvi.store
// CHECK: cvi.load %x[8192
func.func @no_room(%t: !t {npu.name = "x"}) -> (!t {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<16384xi8, "main">
  %y = cmd.alloc : memref<16384xi8, "main">
  %p = cmd.alloc {offset = 0} : memref<20000xi8, "local">
  cvi.load %x[0 : 8x1x1024xi8] to %p[0 : 8x1x1024xi8]
  cvi.max %p[0 : 8x1x1024xi8], 0 : i8 to %p[0 : 8x1x1024xi8]
  cvi.store %p[0 : 8x1x1024xi8] to %y[0 : 8x1x1024xi8]
  %q = cmd.alloc {offset = 0} : memref<20000xi8, "local">
  cvi.load %x[8192 : 8x1x1024xi8] to %q[0 : 8x1x1024xi8]
  cvi.min %q[0 : 8x1x1024xi8], 9 : i8 to %q[0 : 8x1x1024xi8]
  cvi.store %q[0 : 8x1x1024xi8] to %y[8192 : 8x1x1024xi8]
  %r = cmd.output %y : !t
  return %r : !t
}

// CHECK-LABEL: @reads_what_is_stored
// CHECK: cvi.store
// CHECK: cvi.load %y
func.func @reads_what_is_stored(%t: !t {npu.name = "x"}) -> (!t {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<16384xi8, "main">
  %y = cmd.alloc : memref<16384xi8, "main">
  %p = cmd.alloc {offset = 0} : memref<1024xi8, "local">
  cvi.load %x[0 : 8x1x1024xi8] to %p[0 : 8x1x1024xi8]
  cvi.max %p[0 : 8x1x1024xi8], 0 : i8 to %p[0 : 8x1x1024xi8]
  cvi.store %p[0 : 8x1x1024xi8] to %y[0 : 8x1x1024xi8]
  %q = cmd.alloc {offset = 0} : memref<1024xi8, "local">
  cvi.load %y[0 : 8x1x1024xi8] to %q[0 : 8x1x1024xi8]
  cvi.min %q[0 : 8x1x1024xi8], 9 : i8 to %q[0 : 8x1x1024xi8]
  cvi.store %q[0 : 8x1x1024xi8] to %y[8192 : 8x1x1024xi8]
  %r = cmd.output %y : !t
  return %r : !t
}
