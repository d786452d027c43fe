// RUN: npu-opt %s | npu-opt --print-op-generic | npu-opt | filecheck %s
// RUN: npu-opt %s --check-numerics --dce --cse --check-schedule | filecheck %s

// Nothing is merged or dropped, and the text comes back through the generic form.
// CHECK: %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
// CHECK: %slot = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
// CHECK: cmd.reset {
// CHECK-NEXT: cmd.copy %zero[0 : 4xf32, strides [0]] to %state[0 : 4xf32]
// CHECK: cmd.launch with {buffers = 2} {
// CHECK: cmd.for i to 4 {
// CHECK-NEXT: cmd.copy %in[48 - 16 * i : 4xf32] to %slot[0 : 4xf32, place i] on load[1] of %layer
// CHECK-NEXT: cmd.signal load[1] to vector[1]
// CHECK-NEXT: cmd.wait vector[1] for load[1]
// CHECK-NEXT: cmd.call "unary_real" %slot[0 : 4xf32, place i] to %out[16 * i : 4xf32] on vector[1] of %layer {function = "leaky_relu", scale = 0.1, bounds = {real_low = -0.0, real_high = inf}} attributes {my.mark}
// CHECK: cmd.call "binary_real" %out[0 : 2x2x4xf32], %state[0 : 2x2x4xf32, strides [0, 0, 1]] to %out[0 : 2x2x4xf32] rows [-1 + 2 * i : 2] channels [1 : 2] {function = "mul"}
func.func @main(%x: tensor<16xf32>, %h: tensor<4xf32> {npu.next = 1}) -> (tensor<16xf32>, tensor<4xf32>) attributes {npu.target = "ascend310"} {
  %in = cmd.input %x {offset = 0} : memref<64xi8, "main">
  %state = cmd.input %h {offset = 128} : memref<16xi8, "main">
  %out = cmd.alloc {offset = 64} : memref<64xi8, "main">
  %slot = cmd.alloc {offset = 0} : memref<2x16xi8, "local">
  %zero = cmd.constant {value = dense<0.0> : tensor<f32>} : memref<4xi8, "weights">
  %layer = cmd.layer {op = "npu.unary", precision = "fp32"} : !cmd.layer loc("reversed")
  cmd.reset {
    cmd.copy %zero[0 : 4xf32, strides [0]] to %state[0 : 4xf32]
  }
  cmd.launch with {buffers = 2} {
    cmd.signal host to load[1]
    cmd.wait load[1] for host
    cmd.signal vector[1] to load[1]
    cmd.for i to 4 {
      cmd.copy %in[48 - 16 * i : 4xf32] to %slot[0 : 4xf32, place i] on load[1] of %layer
      cmd.signal load[1] to vector[1]
      cmd.wait vector[1] for load[1]
      cmd.call "unary_real" %slot[0 : 4xf32, place i] to %out[16 * i : 4xf32] on vector[1] of %layer {function = "leaky_relu", scale = 0.1, bounds = {real_low = -0.0, real_high = inf}} attributes {my.mark}
      cmd.signal vector[1] to load[1]
      cmd.wait load[1] for vector[1]
    }
    cmd.wait load[1] for vector[1]
    cmd.signal vector[1] to host
    cmd.wait host for vector[1]
  }
  cmd.for i to 2 {
    cmd.call "binary_real" %out[0 : 2x2x4xf32], %state[0 : 2x2x4xf32, strides [0, 0, 1]] to %out[0 : 2x2x4xf32] rows [-1 + 2 * i : 2] channels [1 : 2] {function = "mul"}
  }
  %y = cmd.output %out : tensor<16xf32>
  %next = cmd.output %state : tensor<4xf32>
  return %y, %next : tensor<16xf32>, tensor<4xf32>
}
