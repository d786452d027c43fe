// RUN: npu-opt %s -p 'set-target{%small},split-batch,plan-memory,assign-engines,schedule,lower-to-cmd' --check-numerics --print-ir-after split-batch 2>&1 | filecheck %s
// RUN: npu-opt %s --split-batch | filecheck %s --check-prefix CPU

// CPU-NOT: npu.for
!batch = tensor<8x4x4x4xf32>
!wide = tensor<8x4x4x32xf32>

// Two images of the wide tensor fit the shared memory. The softmax stays outside.
// CHECK-LABEL: @parts
// CHECK: %[[PARTS:.*]] = npu.reshape %x : tensor<4x2x4x4x4xf32>
// CHECK-NEXT: npu.for %[[PARTS]] {count = 4, carried = 0} : tensor<4x2x4x4x4xf32>
// CHECK: npu.conv {{.*}} : tensor<2x4x4x32xf32> loc("up")
// CHECK-NEXT: npu.conv {{.*}} : tensor<2x4x4x4xf32> loc("down")
// CHECK: npu.softmax {{.*}} : tensor<8x4x4x4xf32>
func.func @parts(%x: !batch) -> !batch {
  %up = npu.constant dense<0.25> : tensor<32x1x1x4xf32>
  %down = npu.constant dense<0.125> : tensor<4x1x1x32xf32>
  %b32 = npu.constant dense<1.0> : tensor<32xf32>
  %b4 = npu.constant dense<1.0> : tensor<4xf32>
  %a = npu.conv %x, %up, %b32 : !wide loc("up")
  %c = npu.conv %a, %down, %b4, %x : !batch loc("down")
  %y = npu.softmax %c {axes = [3]} : !batch
  return %y : !batch
}

// CHECK-LABEL: @fits
// CHECK-NOT: npu.for
func.func @fits(%x: !batch) -> !batch {
  %a = npu.unary %x {function = "tanh"} : !batch
  %y = npu.unary %a {function = "exp"} : !batch
  return %y : !batch
}

// These ops mix the images.
// CHECK-LABEL: @across_the_batch
// CHECK-NOT: npu.for
func.func @across_the_batch(%x: !wide) -> !wide {
  %a = npu.unary %x {function = "tanh"} : !wide
  %b = npu.slice %a {begin = [7, 0, 0, 0], strides = [-1, 1, 1, 1]} : !wide
  %y = npu.binary %a, %b {function = "add"} : !wide
  return %y : !wide
}

// Its weights would be read eight times.
// CHECK-LABEL: @heavy
// CHECK-NOT: npu.for
func.func @heavy(%x: tensor<8x1x1x64xf32>) -> tensor<8x1x1x256xf32> {
  %w = npu.constant dense<0.01> : tensor<256x1x1x64xf32>
  %b = npu.constant dense<0.0> : tensor<256xf32>
  %a = npu.conv %x, %w, %b : tensor<8x1x1x256xf32>
  %y = npu.unary %a {function = "tanh"} : tensor<8x1x1x256xf32>
  return %y : tensor<8x1x1x256xf32>
}
// CHECK: builtin.module
