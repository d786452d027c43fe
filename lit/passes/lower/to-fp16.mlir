// RUN: npu-opt %s %close -p 'remember,to-fp16,require-close{db=55}' | filecheck %s

// CHECK-LABEL: @dense
// CHECK-NEXT: %[[X:.*]] = npu.convert %{{.*}} : tensor<1x1x1x2xf16>
// CHECK-NEXT: %[[W:.*]] = npu.constant {{.*}} : tensor<1x1x1x2xf16>
// CHECK-NEXT: %[[B:.*]] = npu.constant {{.*}} : tensor<1xf32>
// CHECK-NEXT: %[[Y:.*]] = npu.conv %[[X]], %[[W]], %[[B]] : tensor<1x1x1x1xf16>
// CHECK-NEXT: npu.convert %[[Y]] : tensor<1x1x1x1xf32>
func.func @dense(%x: tensor<1x1x1x2xf32>) -> tensor<1x1x1x1xf32> {
  %w = npu.constant dense<[1.0, 2.0]> : tensor<1x1x1x2xf32>
  %b = npu.constant dense<[0.5]> : tensor<1xf32>
  %y = npu.conv %x, %w, %b : tensor<1x1x1x1xf32>
  return %y : tensor<1x1x1x1xf32>
}

// CHECK-LABEL: @loop
// CHECK: npu.for {{.*}} : tensor<2xf16>, tensor<3x2xf16>
// CHECK-NEXT: ^{{.*}}tensor<2xf16>{{.*}}tensor<2xf16>
// CHECK-NEXT: npu.binary {{.*}} : tensor<2xf16>
// CHECK-NEXT: npu.yield
func.func @loop(%h: tensor<2xf32>, %xs: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %last, %all = npu.for %h, %xs {count = 3, carried = 1} : tensor<2xf32>, tensor<3x2xf32> {
  ^bb0(%total: tensor<2xf32>, %x: tensor<2xf32>):
    %next = npu.binary %total, %x {function = "add"} : tensor<2xf32>
    npu.yield %next, %next
  }
  return %all : tensor<3x2xf32>
}

// CHECK-LABEL: @indices
// CHECK-NOT: f16
func.func @indices(%x: tensor<2xf32>) -> tensor<2xi32> {
  %twice = npu.binary %x, %x {function = "add"} : tensor<2xf32>
  %y = npu.convert %twice : tensor<2xi32>
  return %y : tensor<2xi32>
}

// The squares and their sum stay wide. The quotient is a signal again.
// CHECK-LABEL: @norm
// CHECK-NEXT: npu.unary {{.*}}"square"} : tensor<64xf32>
// CHECK-NEXT: npu.reduce {{.*}} : tensor<1xf32>
// CHECK-NEXT: npu.unary {{.*}}"sqrt"} : tensor<1xf32>
// CHECK-NEXT: npu.binary {{.*}}"div"} : tensor<64xf16>
// CHECK-NEXT: npu.unary {{.*}}"tanh"} : tensor<64xf16>
func.func @norm(%x: tensor<64xf32>) -> tensor<64xf32> {
  %squares = npu.unary %x {function = "square"} : tensor<64xf32>
  %total = npu.reduce %squares {axes = [0], function = "sum"} : tensor<1xf32>
  %length = npu.unary %total {function = "sqrt"} : tensor<1xf32>
  %unit = npu.binary %x, %length {function = "div"} : tensor<64xf32>
  %y = npu.unary %unit {function = "tanh"} : tensor<64xf32>
  return %y : tensor<64xf32>
}

// CHECK-LABEL: @epsilon
// CHECK-NEXT: npu.constant {{.*}} : tensor<f32>
// CHECK-NEXT: npu.binary %x, {{.*}} : tensor<2xf32>
func.func @epsilon(%x: tensor<2xf32>) -> tensor<2xf32> {
  %epsilon = npu.constant dense<1.0e-10> : tensor<f32>
  %positive = npu.binary %x, %epsilon {function = "add"} : tensor<2xf32>
  %y = npu.unary %positive {function = "log"} : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @state(%h: tensor<2xf16>
// CHECK-SAME: -> (tensor<2xf16>, tensor<2xf32>)
func.func @state(%h: tensor<2xf32> {npu.next = 0 : i64}, %x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %sum = npu.binary %h, %x {function = "add"} : tensor<2xf32>
  %next = npu.unary %sum {function = "tanh"} : tensor<2xf32>
  return %next, %next : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @huge_constant
// CHECK-NEXT: npu.constant dense<1.0e+06> : tensor<f32>
// CHECK-NEXT: npu.binary {{.*}} : tensor<2xf32>
func.func @huge_constant(%x: tensor<2xf32>) -> tensor<2xf32> {
  %gain = npu.constant dense<1.0e6> : tensor<f32>
  %y = npu.binary %x, %gain {function = "mul"} : tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @plain_integers
// CHECK-NOT: f16
func.func @plain_integers(%n: tensor<2xi32>) -> tensor<2xi32> {
  %y = npu.binary %n, %n {function = "add"} : tensor<2xi32>
  return %y : tensor<2xi32>
}
