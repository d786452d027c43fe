// RUN: npu-opt %s -p 'make-views,in-place,plan-memory{target=portable},bufferize' --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'roll-rows{target=portable},plan-memory{target=portable},bufferize,bufferize' --check-numerics | filecheck %s --check-prefix ROWS
// RUN: not npu-opt %s --bufferize 2>&1 | filecheck %s --check-prefix UNPLACED

// UNPLACED: has no place in memory; run plan-memory last
!v = tensor<4xf32>

// Each tensor has a buffer of its own, even where two lie on the same bytes.
// CHECK-LABEL: @in_place
// CHECK: %x = cmd.input %{{.*}} {offset = 0} : memref<16xi8, "main">
// CHECK-NEXT: %layer = cmd.layer {op = "npu.unary", precision = "fp32"} : !cmd.layer loc("exp")
// CHECK-NEXT: %exp = cmd.alloc {offset = 0} : memref<16xi8, "main">
// CHECK-NEXT: cmd.call "unary_real" %x[0 : 4xf32] to %exp[0 : 4xf32] of %layer
// CHECK-NEXT: cmd.output %exp : tensor<2x2xf32>
func.func @in_place(%x: !v {npu.name = "x"}) -> tensor<2x2xf32> {
  %a = npu.unary %x {function = "exp"} : !v loc("exp")
  %y = npu.reshape %a : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// A part that lies in its concat already is not copied. Equal constants are stored once.
// CHECK-LABEL: @views
// CHECK-COUNT-1: cmd.constant
// CHECK-NOT: cmd.constant
// CHECK: cmd.alias %sum[0 : 4xf32] to %joined[0 : 4xf32]
// CHECK-NEXT: cmd.copy %{{.*}} to %joined[16 : 4xf32]
func.func @views(%x: !v) -> tensor<8xf32> {
  %c = npu.constant dense<1.0> : !v
  %d = npu.constant dense<1.0> : !v
  %a = npu.binary %x, %c {function = "add"} : !v loc("sum")
  %y = npu.concat %a, %d {axis = 0} : tensor<8xf32> loc("joined")
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @batch
// CHECK: cmd.for i to 3 {
// CHECK-NEXT: cmd.call "reduce_real" %x[64 * i : 4x4x1xf32] to %pool[16 * i : 2x2x1xf32]
func.func @batch(%x: tensor<3x4x4x1xf32> {npu.name = "x"}) -> tensor<3x2x2x1xf32> {
  %y = npu.pool %x {function = "max", ksize = [2, 2], strides = [2, 2]} : tensor<3x2x2x1xf32> loc("pool")
  return %y : tensor<3x2x2x1xf32>
}

// CHECK-LABEL: @state
// CHECK: cmd.reset {
// CHECK-NEXT: cmd.copy %{{.*}}[0 : 4xf32, strides [0]] to %h[0 : 4xf32]
// CHECK: cmd.alias %next[0 : 4xf32] to %h[0 : 4xf32]
// CHECK: cmd.output %h
func.func @state(%x: !v, %h: !v {npu.name = "h", npu.next = 1}) -> (!v, !v) {
  %y = npu.binary %x, %h {function = "mul"} : !v
  %next = npu.binary %y, %x {function = "add"} : !v loc("next")
  return %y, %next : !v, !v
}

// CHECK-LABEL: @loop
// CHECK: cmd.for i to 5 {
// CHECK: cmd.call "binary_real" %{{.*}}, %steps[16 * i : 4xf32] to %sum[0 : 4xf32]
// CHECK-NEXT: cmd.copy %sum[0 : 4xf32] to %{{.*}}[16 * i : 4xf32]
// CHECK-NEXT: cmd.alias %sum
func.func @loop(%x: !v, %s: tensor<5x4xf32> {npu.name = "steps"}) -> (!v, tensor<5x4xf32>) {
  %last, %all = npu.for %x, %s {count = 5, carried = 1} : !v, tensor<5x4xf32> {
  ^step(%h: !v, %row: !v):
    %next = npu.binary %h, %row {function = "add"} : !v loc("sum")
    npu.yield %next, %next
  }
  return %last, %all : !v, tensor<5x4xf32>
}

// ROWS-LABEL: @chain
// ROWS: cmd.for i to
// ROWS: cmd.for j to 2 {
// ROWS-NEXT: cmd.call "conv_real" {{.*}} to %wide[0 : 16x4x8xf32, ring 2] rows [2 * i + j : 1]
// ROWS: cmd.call "reduce_real" %wide[0 : 16x4x8xf32, ring 2] {{.*}} rows [i : 1]
func.func @chain(%x: tensor<1x16x4x1xf32>) -> tensor<1x8x2x8xf32> {
  %w = npu.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]> : tensor<8x1x1x1xf32>
  %b = npu.constant dense<0.0> : tensor<8xf32>
  %a = npu.conv %x, %w, %b : tensor<1x16x4x8xf32> loc("wide")
  %y = npu.pool %a {function = "max", ksize = [2, 2], strides = [2, 2]} : tensor<1x8x2x8xf32>
  return %y : tensor<1x8x2x8xf32>
}
