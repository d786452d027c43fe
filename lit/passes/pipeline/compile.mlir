// RUN: npu-opt %s %close -p 'remember,compile{target=portable},require-close{db=100}' --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'compile{target=portable opt=O0 fusions-off=fuse-activations}' --check-numerics | filecheck %s --check-prefix APART

!image = tensor<1x4x4x2xf32>

// A residual block becomes one placed convolution.
// CHECK-LABEL: @main
// CHECK-SAME: npu.arena
// CHECK-NOT: {{tf\.|npu.(binary|convert)}}
// CHECK: npu.conv %x, %{{.*}}, %{{.*}}, %x {clamp = [0.0, inf]{{.*}}npu.offsets{{.*}}["conv", "add", "relu"]
// CHECK-NEXT: return
// APART: npu.conv
// APART-NEXT: npu.binary
// APART-NEXT: npu.convert
func.func @main(%x: !image) -> !image {
  %w = tf.Const dense<[1.0, 2.0, -3.0, 4.0]> : tensor<1x1x2x2xf32>
  %c = tf.Conv2D %x, %w : !image loc("conv")
  %s = tf.AddV2 %c, %x : !image loc("add")
  %y = tf.Relu %s : !image loc("relu")
  return %y : !image
}
