// RUN: npu-opt %s %close -p 'remember,set-io-type{types=input0=fp16,output0=fp16},require-close{db=55}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @only_the_named(
// CHECK-SAME: tensor<2xf16>, %{{.*}}: tensor<2xf32>) -> tensor<2xf16>
// CHECK-NEXT: npu.convert {{.*}} : tensor<2xf32>
// CHECK-NEXT: npu.binary {{.*}} : tensor<2xf32>
// CHECK-NEXT: npu.convert {{.*}} : tensor<2xf16>
func.func @only_the_named(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
  %y = npu.binary %a, %b {function = "add"} : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @input_is_an_output(
// CHECK-SAME: tensor<2xf16>) -> (tensor<2xf16>, tensor<2xf32>)
func.func @input_is_an_output(%a: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  return %a, %a : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @output_feeds_a_state(
// CHECK-SAME: %h: tensor<2xf32> {npu.next = 1 : i64}) -> (tensor<2xf16>, tensor<2xf32>)
func.func @output_feeds_a_state(%a: tensor<2xf32>, %h: tensor<2xf32> {npu.next = 1 : i64}) -> (tensor<2xf32>, tensor<2xf32>) {
  %y = npu.binary %a, %h {function = "add"} : tensor<2xf32>
  return %y, %y : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @narrow_already(
// CHECK-NEXT: return
func.func @narrow_already(%a: tensor<2xf16>) -> tensor<2xf16> {
  return %a : tensor<2xf16>
}

// -----

// expected-error @unknown {{'input0' is no float input or output}}
func.func @integer(%n: tensor<2xi32>) -> tensor<2xf32> {
  %y = npu.convert %n : tensor<2xf32>
  return %y : tensor<2xf32>
}
