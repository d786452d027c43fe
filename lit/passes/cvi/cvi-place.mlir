// RUN: npu-opt %s --cvi-place --check-numerics | filecheck %s
// RUN: npu-opt %s --cvi-place=reuse=false --cvi-place | filecheck %s --check-prefix=APART
// RUN: not npu-opt %s --cvi-place=ram-limit=500 2>&1 | filecheck %s --check-prefix=LIMIT

!t = tensor<128xi8>

// The ends lie above the rest, and c takes the bytes of a.
// CHECK: cmd.input {{.*}} {offset = 256}
// CHECK-NEXT: %y = cmd.alloc {offset = 384}
// CHECK-NEXT: %a = cmd.alloc {offset = [[A:[0-9]+]]}
// CHECK: %c = cmd.alloc {offset = [[A]]}

// Buffers that have offsets keep them.
// APART: %c = cmd.alloc {offset = 256}

// LIMIT: needs 512 bytes of RAM, over the limit of 500
func.func @main(%t: !t {npu.name = "x"}) -> (!t {npu.name = "y"}) attributes {npu.target = "cv181x"} {
  %x = cmd.input %t : memref<128xi8, "main">
  %y = cmd.alloc : memref<128xi8, "main">
  %a = cmd.alloc : memref<128xi8, "main">
  %b = cmd.alloc : memref<128xi8, "main">
  %c = cmd.alloc : memref<128xi8, "main">
  cvi.transfer %x[0 : 1x1x128xi8] to %a[0 : 1x1x128xi8]
  cvi.transfer %a[0 : 1x1x128xi8] to %b[0 : 1x1x128xi8]
  cvi.transfer %b[0 : 1x1x128xi8] to %c[0 : 1x1x128xi8]
  cvi.transfer %c[0 : 1x1x128xi8] to %y[0 : 1x1x128xi8]
  %r = cmd.output %y : !t
  return %r : !t
}
