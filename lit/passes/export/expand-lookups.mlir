// RUN: npu-opt %s --fuse-quant --expand-lookups --check-numerics | filecheck %s

// CHECK-LABEL: @lines(
// CHECK-NOT: npu.lookup
// CHECK-COUNT-2: npu.gather
// CHECK: npu.bitcast
func.func @lines(%x: tensor<64x!quant.uniform<i16:f32, 0.001>>) -> tensor<64x!quant.uniform<i16:f32, 0.0001>> {
  %r = npu.convert %x : tensor<64xf32>
  %f = npu.unary %r {function = "sin"} : tensor<64xf32>
  %y = npu.convert %f : tensor<64x!quant.uniform<i16:f32, 0.0001>>
  return %y : tensor<64x!quant.uniform<i16:f32, 0.0001>>
}

// CHECK-LABEL: @lines_to_int8(
// CHECK-NOT: npu.lookup
// CHECK-COUNT-2: npu.gather
// CHECK: npu.bitcast
func.func @lines_to_int8(%x: tensor<64x!quant.uniform<i16:f32, 0.001>>) -> tensor<64x!quant.uniform<i8:f32, 0.01>> {
  %r = npu.convert %x : tensor<64xf32>
  %f = npu.unary %r {function = "sin"} : tensor<64xf32>
  %y = npu.convert %f : tensor<64x!quant.uniform<i8:f32, 0.01>>
  return %y : tensor<64x!quant.uniform<i8:f32, 0.01>>
}

// CHECK-LABEL: @from_int8(
// CHECK-NOT: npu.lookup
// CHECK: npu.gather
// CHECK-NEXT: return
func.func @from_int8(%x: tensor<64x!quant.uniform<i8:f32, 0.5>>) -> tensor<64x!quant.uniform<i16:f32, 0.001>> {
  %r = npu.convert %x : tensor<64xf32>
  %f = npu.unary %r {function = "sin"} : tensor<64xf32>
  %y = npu.convert %f : tensor<64x!quant.uniform<i16:f32, 0.001>>
  return %y : tensor<64x!quant.uniform<i16:f32, 0.001>>
}

// CHECK-LABEL: @int8(
// CHECK-NEXT: npu.lookup %x {{.*}}function = "sin"
// CHECK-NEXT: return
func.func @int8(%x: tensor<64x!quant.uniform<i8:f32, 0.5>>) -> tensor<64x!quant.uniform<i8:f32, 0.01>> {
  %r = npu.convert %x : tensor<64xf32>
  %f = npu.unary %r {function = "sin"} : tensor<64xf32>
  %y = npu.convert %f : tensor<64x!quant.uniform<i8:f32, 0.01>>
  return %y : tensor<64x!quant.uniform<i8:f32, 0.01>>
}
