// RUN: npu-opt %s --cast-through-signed --check-numerics | filecheck %s

// CHECK-LABEL: @from_unsigned(
// CHECK-NEXT: npu.bitcast %x : {{.*}}<u8:f32, 1.0>
// CHECK-NEXT: npu.convert {{.*}}<i8:f32, 1.0:-128>
// CHECK: "add"
func.func @from_unsigned(%x: tensor<4xui8>) -> tensor<4xi32> {
  %y = npu.convert %x : tensor<4xi32>
  return %y : tensor<4xi32>
}

// CHECK-LABEL: @to_unsigned(
// CHECK: "sub"
// CHECK: npu.convert {{.*}}<u8:f32, 1.0>
// CHECK-NEXT: npu.bitcast
func.func @to_unsigned(%x: tensor<4xi32>) -> tensor<4xui8> {
  %y = npu.convert %x : tensor<4xui8>
  return %y : tensor<4xui8>
}

// CHECK-LABEL: @signed(
// CHECK-NEXT: npu.convert %
// CHECK-NEXT: return
func.func @signed(%x: tensor<4xi8>) -> tensor<4xi32> {
  %y = npu.convert %x : tensor<4xi32>
  return %y : tensor<4xi32>
}

// CHECK-LABEL: @to_floats(
// CHECK-NEXT: npu.convert %
// CHECK-NEXT: return
func.func @to_floats(%x: tensor<4xui8>) -> tensor<4xf32> {
  %y = npu.convert %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
