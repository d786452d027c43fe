// RUN: npu-opt %s | npu-opt | filecheck %s
// RUN: npu-opt %s --mlir-print-op-generic | npu-opt | filecheck %s

!in = tensor<1x4x4x2x!quant.uniform<i8:f32, 0.5:-1>>
!out = tensor<1x2x2x2x!quant.uniform<i8:f32, 0.25>>

// CHECK-LABEL: @integers
// CHECK: npu.conv %x, %w, %b {clamp = [0.0, 127.0], strides = [2, 2], multiplier = dense<[1073741824, 1073741824]> : tensor<2xi32>, shift = dense<[1, 2]> : tensor<2xi8>} : {{.*}} loc("conv")
// CHECK-NEXT: npu.pool %c {function = "max", ksize = [1, 1]}
// CHECK-NEXT: npu.convert %p : tensor<1x2x2x2xf32>
func.func @integers(%x: !in) -> tensor<1x2x2x2xf32> {
  %w = npu.constant dense<[1, 2, 3, 4]> : tensor<2x1x1x2x!quant.uniform<i8:f32:0, {0.5, 1.0}>>
  %b = npu.constant dense<0> : tensor<2xi32>
  %c = npu.conv %x, %w, %b {strides = [2, 2], multiplier = dense<1073741824> : tensor<2xi32>, shift = dense<[1, 2]> : tensor<2xi8>, clamp = [0, 127]} : !out loc("conv")
  %p = npu.pool %c {function = "max", ksize = [1, 1]} : !out
  %y = npu.convert %p : tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @loop
// CHECK: npu.for %start, %rows {count = 3, carried = 1}
// CHECK: npu.binary %sum, %row {clamp = [-inf, 6.0], function = "add"}
// CHECK-NEXT: npu.yield %next
func.func @loop(%start: tensor<2xf32>, %rows: tensor<3x2xf32>) -> tensor<2xf32> {
  %total = npu.for %start, %rows {count = 3, carried = 1} : tensor<2xf32> {
  ^step(%sum: tensor<2xf32>, %row: tensor<2xf32>):
    %next = npu.binary %sum, %row {function = "add", clamp = [-inf, 6.0]} : tensor<2xf32>
    npu.yield %next
  }
  return %total : tensor<2xf32>
}
