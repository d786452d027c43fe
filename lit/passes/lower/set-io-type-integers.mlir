// RUN: npu-opt %s --set-io-type=types=inputs=uint8,outputs=int8 --split-input-file --verify-diagnostics | filecheck %s

!q = tensor<2x!quant.uniform<i8:f32, 0.5:-3>>

// The casts give the scales, and only the change of sign is left.
// CHECK-LABEL: @casts_at_the_ends(
// CHECK-SAME: !quant.uniform<u8:f32, 0.5:125>>) -> tensor<2x!quant.uniform<i8:f32, 0.5:-3>>
// CHECK-NEXT: npu.convert {{.*}} : tensor<2x!quant.uniform<i8:f32, 0.5:-3>>
// CHECK-NEXT: return
func.func @casts_at_the_ends(%x: tensor<2xf32>) -> tensor<2xf32> {
  %q = npu.convert %x : !q
  %y = npu.convert %q : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @plain_integers_stay(
// CHECK-SAME: tensor<2xi32>) -> tensor<2x!quant.uniform<i8:f32, 0.5:-3>>
func.func @plain_integers_stay(%n: tensor<2xi32>) -> !q {
  %q = npu.convert %n : !q
  return %q : !q
}

// -----

// expected-error @unknown {{output 'output0' has no scale, so it cannot be int8}}
func.func @floats(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = npu.unary %x {function = "exp"} : tensor<2xf32>
  return %y : tensor<2xf32>
}
