// RUN: npu-opt %s -p 'set-target{target=portable},stream-rows,roll-rows{streams-only=true},plan-memory' --split-input-file --verify-diagnostics --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'set-target{target=portable},stream-rows,roll-rows{streams-only=true},plan-memory,lower-to-cmd' --split-input-file --verify-diagnostics --check-numerics | filecheck %s --check-prefix CMD

// Three rows of 16 bytes and the result are all the memory.
// CHECK-LABEL: @pooled
// CHECK-SAME: npu.arena = array<i64: 72, 72>
// CHECK-NEXT: npu.stream %x {{.*}}npu.rolling = array<i64: 0, 1, 0, 3>
// CMD-LABEL: @pooled
// CMD: cmd.input {{.*}}memref<144xi8, "stream">
// CMD: cmd.pull {{.*}}ring 3] rows
func.func @pooled(%x: tensor<1x9x4x1xf32>) -> tensor<1x3x2x1xf32> {
  %y = npu.pool %x {function = "max", ksize = [3, 3], strides = [3, 1]} : tensor<1x3x2x1xf32>
  return %y : tensor<1x3x2x1xf32>
}

// The reshape moves to the front, and the converted rows are a ring too.
// CHECK-LABEL: @flat
// CHECK-NEXT: npu.reshape %x
// CHECK-NEXT: npu.stream
// CHECK-NEXT: npu.convert {{.*}}npu.rolling = array<i64: 0, 1, 0, 3>
func.func @flat(%x: tensor<36xf16>) -> tensor<1x3x2x1xf32> {
  %f = npu.convert %x : tensor<36xf32>
  %i = npu.reshape %f : tensor<1x9x4x1xf32>
  %y = npu.pool %i {function = "max", ksize = [3, 3], strides = [3, 1]} : tensor<1x3x2x1xf32>
  return %y : tensor<1x3x2x1xf32>
}

// CHECK-LABEL: @cropped
// CHECK-NEXT: npu.stream %x {skipped = [2, 1]
// CMD-LABEL: @cropped
// CMD: cmd.for i to 2 {
// CMD-NEXT: cmd.pull
func.func @cropped(%x: tensor<1x12x4x1xf32>) -> tensor<1x3x2x1xf32> {
  %c = npu.slice %x {begin = [0, 2, 0, 0], strides = [1, 1, 1, 1]} : tensor<1x9x4x1xf32>
  %y = npu.pool %c {function = "max", ksize = [3, 3], strides = [3, 1]} : tensor<1x3x2x1xf32>
  return %y : tensor<1x3x2x1xf32>
}

// -----

// expected-error @unknown {{an output or a state is its whole frame}}
func.func @frame_is_an_output(%x: tensor<1x9x4x1xf32>) -> tensor<1x9x4x1xf32> {
  %y = npu.unary %x {function = "exp"} : tensor<1x9x4x1xf32>
  return %y : tensor<1x9x4x1xf32>
}

// -----

// expected-error @unknown {{npu.softmax needs all its rows at once}}
func.func @whole(%x: tensor<1x9x4x1xf32>) -> tensor<1x9x4x1xf32> {
  %y = npu.softmax %x {axes = [1]} : tensor<1x9x4x1xf32>
  return %y : tensor<1x9x4x1xf32>
}
