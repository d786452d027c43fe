// RUN: npu-opt %s -p 'plan-memory{%small},assign-engines{%small},schedule,prefetch-weights' --check-numerics | filecheck %s
// RUN: npu-opt %s -p 'plan-memory{%small},assign-engines{%small},schedule,prefetch-weights{ram-limit=200}' --remarks 2>&1 | filecheck %s --check-prefix LIMIT

// LIMIT: bytes of weights find no room to be prefetched
// LIMIT-NOT: npu.prefetch
!v = tensor<1x1x1x8xf32>

// Nothing runs before the first layer, and the last has no weights.
// CHECK-LABEL: @layers
// CHECK-NOT: npu.prefetch
// CHECK: loc("first")
// CHECK-NEXT: npu.prefetch = "weights"{{.*}} loc("second")
// CHECK-NOT: npu.prefetch
func.func @layers(%x: !v) -> !v {
  %w = npu.constant dense<0.25> : tensor<8x1x1x8xf32>
  %b = npu.constant dense<1.0> : tensor<8xf32>
  %a = npu.conv %x, %w, %b : !v loc("first")
  %c = npu.conv %a, %w, %b : !v loc("second")
  %y = npu.unary %c {function = "tanh"} : !v
  return %y : !v
}

// Neither into a loop, nor across one.
// CHECK-LABEL: @loop
// CHECK-NOT: npu.prefetch
func.func @loop(%x: !v) -> !v {
  %w = npu.constant dense<0.25> : tensor<8x1x1x8xf32>
  %b = npu.constant dense<1.0> : tensor<8xf32>
  %a = npu.conv %x, %w, %b : !v
  %last = npu.for %a {count = 3, carried = 1} : !v {
  ^step(%h: !v):
    %next = npu.conv %h, %w, %b : !v
    npu.yield %next
  }
  %y = npu.conv %last, %w, %b : !v
  return %y : !v
}
