// RUN: npu-opt %s --cvi-alias-concats --check-numerics | filecheck %s

!t = tensor<16x2x8xi8>

// CHECK-LABEL: @moved
// CHECK-NOT: %a
// CHECK: cvi.max %x[0 : 8x2x8xi8], 0 : i8 to %y[0 : 8x2x8xi8]
// CHECK: cvi.copy %y[0 : 8x2x8xi8] to %y[0 : 8x2x8xi8]
func.func @moved(%t: !t {npu.name = "x"}) -> (!t {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<256xi8, "main">
  %y = cmd.alloc : memref<256xi8, "main">
  %a = cmd.alloc : memref<128xi8, "main">
  cvi.step %a[0 : 8x2x8xi8] {
    cvi.max %x[0 : 8x2x8xi8], 0 : i8 to %a[0 : 8x2x8xi8]
  }
  cvi.step %y[0 : 16x2x8xi8] {
    cvi.copy %a[0 : 8x2x8xi8] to %y[0 : 8x2x8xi8]
    cvi.copy %x[128 : 8x2x8xi8] to %y[128 : 8x2x8xi8]
  }
  %r = cmd.output %y : !t
  return %r : !t
}

// An input has a place of its own.
// CHECK-LABEL: @ends_stay
// CHECK: cvi.copy %x[0 : 8x2x8xi8] to %y[0 : 8x2x8xi8]
func.func @ends_stay(%t: !t {npu.name = "x"}) -> (!t {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<256xi8, "main">
  %y = cmd.alloc : memref<256xi8, "main">
  cvi.step %y[0 : 16x2x8xi8] {
    cvi.copy %x[0 : 8x2x8xi8] to %y[0 : 8x2x8xi8]
    cvi.copy %x[128 : 8x2x8xi8] to %y[128 : 8x2x8xi8]
  }
  %r = cmd.output %y : !t
  return %r : !t
}
