// RUN: npu-opt %s --unroll-loops --check-numerics | filecheck %s
// RUN: not npu-opt %s --unroll-loops='limit=5' 2>&1 | filecheck %s --check-prefix LIMIT

// LIMIT: layer 'loop': npu.for: its 2 steps unroll into more than 5 ops; compile one step, with states

// CHECK-LABEL: @shared_weights(
// CHECK-NOT: npu.for
// CHECK: [[W:%\w+]] = npu.constant
// CHECK: npu.binary %x, [[W]] {{.*}} loc("scale")
// CHECK-NOT: npu.constant
// CHECK: npu.binary %{{.*}}, [[W]] {{.*}} loc("scale")
func.func @shared_weights(%x: tensor<4xf32>, %rows: tensor<2x4xf32>) -> tensor<4xf32> {
  %y = npu.for %x, %rows {count = 2, carried = 1} : tensor<4xf32> {
  ^step(%sum: tensor<4xf32>, %row: tensor<4xf32>):
    %w = npu.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
    %scaled = npu.binary %sum, %w {function = "mul"} : tensor<4xf32> loc("scale")
    %next = npu.binary %scaled, %row {function = "add"} : tensor<4xf32>
    npu.yield %next
  } loc("loop")
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @nested(
// CHECK-NOT: npu.for
// CHECK-COUNT-4: npu.binary %{{.*}}, %outer
// CHECK: npu.concat
func.func @nested(%x: tensor<4xf32>, %outer: tensor<4xf32>) -> tensor<2x4xf32> {
  %last, %y = npu.for %x {count = 2, carried = 1} : tensor<4xf32>, tensor<2x4xf32> {
  ^step(%a: tensor<4xf32>):
    %inner = npu.for %a {count = 2, carried = 1} : tensor<4xf32> {
    ^again(%b: tensor<4xf32>):
      %c = npu.binary %b, %outer {function = "sub"} : tensor<4xf32>
      npu.yield %c
    }
    npu.yield %inner, %inner
  }
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @no_loop(
// CHECK-NEXT: npu.unary %
// CHECK-NEXT: return
func.func @no_loop(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = npu.unary %x {function = "exp"} : tensor<4xf32>
  return %y : tensor<4xf32>
}
