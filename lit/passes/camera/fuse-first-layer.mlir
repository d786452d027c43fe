// RUN: npu-opt %s -p 'fuse-first-layer{target=ascend310b enable small-channel}' | filecheck %s
// RUN: npu-opt %s -p 'fuse-first-layer{target=portable}' | filecheck %s
// RUN: npu-opt %s -p 'fuse-first-layer{target=ascend910 enable}' 2>&1 | filecheck %s --check-prefix APART
// RUN: npu-opt %s -p 'fuse-first-layer{target=portable byte-padding}' | filecheck %s --check-prefix BYTE

// APART: no effect on layer 'x/aipp': small_channel is off; ascend910 has no first-layer quantization
// APART-NOT: npu.aipp_conv
// APART: npu.convert

!frame = tensor<1x2x2x1xui8>
!real = tensor<1x2x2x1xf32>
!steps = tensor<1x2x2x1x!quant.uniform<i8:f32, 1.0>>
!weights = tensor<1x1x1x1x!quant.uniform<i8:f32, 0.25>>

// The bias of 3 steps of 0.25 is 6 of 0.125, less the weight times the mean.
// CHECK-LABEL: @fused
// CHECK-NEXT: npu.constant dense<{{\[*}}2{{\]*}}>
// CHECK-NEXT: npu.constant dense<{{\[?}}-15{{\]?}}>
// CHECK-NEXT: npu.aipp_conv %x, {{.*}}0.125{{.*}}padding_pixel = [2688]}
// CHECK-NEXT: return
func.func @fused(%x: !frame) -> !real {
  %w = npu.constant dense<2> : !weights
  %b = npu.constant dense<3> : tensor<1xi32>
  %i = npu.aipp %x {format = "gray", mean = [10.5], scale = [0.5]} : !real loc("x/aipp")
  %q = npu.convert %i : !steps
  %y = npu.conv %q, %w, %b {multiplier = dense<0.25> : tensor<1xf32>} : !real
  return %y : !real
}

// CHECK-LABEL: @image_read_twice
// CHECK: npu.aipp %x {{.*}}quant.uniform
// CHECK-NEXT: npu.conv %
func.func @image_read_twice(%x: !frame) -> (!real, !steps) {
  %w = npu.constant dense<2> : !weights
  %b = npu.constant dense<3> : tensor<1xi32>
  %i = npu.aipp %x {format = "gray", mean = [10.5], scale = [0.5]} : !real
  %q = npu.convert %i : !steps
  %y = npu.conv %q, %w, %b {multiplier = dense<0.25> : tensor<1xf32>} : !real
  return %y, %q : !real, !steps
}

// CHECK-LABEL: @float_convolution
// CHECK-NEXT: npu.aipp %x
// CHECK-NEXT: npu.conv %
func.func @float_convolution(%x: !frame, %w: tensor<1x1x1x1xf32>, %b: tensor<1xf32>) -> !real {
  %i = npu.aipp %x {format = "gray", mean = [10.5], scale = [0.5]} : !real
  %y = npu.conv %i, %w, %b : !real
  return %y : !real
}

// CHECK-LABEL: @clamped_image
// CHECK: npu.aipp %x {clamp = [-8.0, 7.0]
// CHECK-NEXT: npu.conv %
func.func @clamped_image(%x: !frame) -> !real {
  %w = npu.constant dense<2> : !weights
  %b = npu.constant dense<3> : tensor<1xi32>
  %i = npu.aipp %x {format = "gray", mean = [10.5], scale = [0.5]} : !real
  %q = npu.convert %i {clamp = [-8.0, 7.0]} : !steps
  %y = npu.conv %q, %w, %b {multiplier = dense<0.25> : tensor<1xf32>} : !real
  return %y : !real
}

// CHECK-LABEL: @computed_weights
// CHECK: npu.conv %
func.func @computed_weights(%x: !frame, %w: !weights) -> !real {
  %b = npu.constant dense<3> : tensor<1xi32>
  %i = npu.aipp %x {format = "gray", mean = [10.5], scale = [0.5]} : !real
  %q = npu.convert %i : !steps
  %y = npu.conv %q, %w, %b {multiplier = dense<0.25> : tensor<1xf32>} : !real
  return %y : !real
}

// Zero is what a pixel of -4 becomes.
// CHECK-LABEL: @padded_with_no_pixel
// CHECK: npu.aipp_conv
// BYTE: npu.aipp_conv
// BYTE-LABEL: @padded_with_no_pixel
// BYTE-NOT: npu.aipp_conv
func.func @padded_with_no_pixel(%x: !frame) -> tensor<1x3x2x1xf32> {
  %w = npu.constant dense<2> : !weights
  %b = npu.constant dense<3> : tensor<1xi32>
  %i = npu.aipp %x {format = "gray", mean = [-4.0], scale = [0.5]} : !real
  %q = npu.convert %i : !steps
  %y = npu.conv %q, %w, %b {multiplier = dense<0.25> : tensor<1xf32>, padding = [1, 0, 0, 0]} : tensor<1x3x2x1xf32>
  return %y : tensor<1x3x2x1xf32>
}
