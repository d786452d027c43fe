// RUN: npu-opt %s --set-io-type='types=input0=fp16,output0=fp16' | filecheck %s
// RUN: not npu-opt %s --set-io-type='types=input2=fp16' 2>&1 | filecheck %s --check-prefix=INTEGER

// CHECK: @main(%{{.*}}: tensor<2xf16>, %{{.*}}: tensor<2xf32>, %{{.*}}: tensor<2xi32>) -> tensor<2xf16>
// CHECK-NEXT: npu.convert {{.*}} : tensor<2xf32>
// CHECK-NEXT: npu.binary {{.*}} : tensor<2xf32>
// CHECK-NEXT: npu.convert {{.*}} : tensor<2xf16>
// INTEGER: 'input2' is no float input or output
func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>, %n: tensor<2xi32>) -> tensor<2xf32> {
  %y = npu.binary %a, %b {function = "add"} : tensor<2xf32>
  return %y : tensor<2xf32>
}
