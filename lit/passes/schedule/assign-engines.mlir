// RUN: npu-opt %s -p 'assign-engines{target=grus}' | filecheck %s
// RUN: npu-opt %s -p 'assign-engines{target=ascend310b small-channel}' | filecheck %s --check-prefix SMALL
// RUN: not npu-opt %s -p 'assign-engines{target=grus cpu-fallback=false}' 2>&1 | filecheck %s --check-prefix STRICT

!image = tensor<1x4x4x3xf16>

// CHECK: npu.conv {{.*}}{npu.engine = "matrix"}
// CHECK-NEXT: npu.unary {{.*}}npu.engine = "vector"}
// CHECK-NEXT: npu.pool {{.*}}npu.engine = "host", npu.fallback = "kernel side over stride must be at most 1, but is 2"}
// CHECK-NEXT: npu.reshape %{{[a-z0-9]+}} : tensor
// SMALL: npu.conv {{.*}}npu.mode = "small-channel"}
// SMALL: npu.pool {{.*}}npu.engine = "vector"}
// STRICT: the NPU of grus cannot run 'pool' (npu.pool): kernel side over stride
func.func @main(%x: !image, %w: tensor<3x1x1x3xf16>, %b: tensor<3xf32>) -> tensor<27xf16> {
  %c = npu.conv %x, %w, %b : !image
  %t = npu.unary %c {function = "tanh"} : !image
  %p = npu.pool %t {function = "max", ksize = [2, 2]} : tensor<1x3x3x3xf16> loc("pool")
  %y = npu.reshape %p : tensor<27xf16>
  return %y : tensor<27xf16>
}
