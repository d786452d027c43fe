// RUN: npu-opt %s --plan-memory=reuse=false --bufferize --cvi-select | filecheck %s --check-prefixes=CHECK,EXACT
// RUN: npu-opt %s --plan-memory=reuse=false --bufferize --cvi-select=exact=false --cvi-select | filecheck %s --check-prefixes=CHECK,QUICK

!x = tensor<1x4x4x2xf32>
!q = tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:-128>>

// The CPU casts the ends, which keep their order. The tensor between the layers lies by channels.
// CHECK-LABEL: @floats
// CHECK: cvi.cast {{.*}} {destination_type = "bf16"}
// CHECK: cvi.step %a[0 : 2x4x4xbf16] of
// CHECK-NEXT: cvi.max_pool %x[0 : 2x4x4xbf16, strides [2, 16, 4]] to %a[0 : 2x4x4xbf16]
// CHECK: cvi.add %a[0 : 2x4x4xbf16], %x[0 : 2x4x4xbf16, strides [2, 16, 4]]
// CHECK: cvi.cast {{.*}} {source_type = "bf16"}
func.func @floats(%x: !x {npu.name = "x"}) -> !x attributes {npu.target = "cv181x"} {
  %a = npu.pool %x {function = "max", ksize = [1, 2], padding = [0, 0, 0, 1]} : !x loc("a")
  %y = npu.binary %a, %x {function = "add"} : !x loc("y")
  return %y : !x
}

// A second run finds nothing to select.
// CHECK-LABEL: @zero_point
// CHECK-NOT: cvi.cast
// EXACT: cvi.conv {{.*}}xui8{{.*}}relu = 1
// EXACT-NEXT: cvi.xor
// QUICK: cvi.conv
// QUICK-NEXT: }
func.func @zero_point(%x: !q {npu.name = "x"}) -> !q attributes {npu.target = "cv181x"} {
  %w = npu.constant dense<3> : tensor<2x1x1x2x!quant.uniform<i8:f32, 0.25>>
  %b = npu.constant dense<1> : tensor<2xi32>
  %y = npu.conv %x, %w, %b {multiplier = dense<1073741824> : tensor<2xi32>, shift = dense<-1> : tensor<2xi8>} : !q
  return %y : !q
}
