// RUN: npu-opt %s %close -p 'remember,insert-quant,require-close{db=25}' --split-input-file --verify-diagnostics | filecheck %s --check-prefixes CHECK,FLOAT
// RUN: npu-opt %s %close -p 'remember,insert-quant{integer-io},require-close{db=25}' --split-input-file --verify-diagnostics | filecheck %s --check-prefixes CHECK,IO

!row = tensor<1x2xf32>

// Each product reads int8, and has a weight scale for each channel. The last one writes floats.
// CHECK-LABEL: @two_layers
// FLOAT-NEXT: quant.qcast %x : {{.*}}i8:f32, 0.03125>
// IO-SAME: (%{{.*}}i8:f32, 0.03125>
// CHECK: tf.Const dense<{{\[\[}}127, 0], [0, 127]]> : {{.*}}i8:f32:1, {0.0039{{[0-9]*}}, 0.0019{{[0-9]*}}}>
// CHECK: tf.MatMul {{.*}}"first"
// CHECK-NEXT: quant.qcast {{.*}}i8:f32, 0.015625>
// CHECK: tf.MatMul {{.*}}"second"
// IO-NEXT: quant.qcast {{.*}}i8:f32, 0.0078125>
// CHECK-NEXT: return
func.func @two_layers(%x: !row {npu.name = "x"}) -> !row attributes {quant.ranges = #quant.ranges<
    "x" = [-4.0, 3.96875], "first" = [-2.0, 1.984375], "second" = [-1.0, 0.9921875]>} {
  %w = tf.Const dense<[0.5, 0.0, 0.0, 0.25]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : !row loc("first")
  %y = tf.MatMul %h, %w : !row loc("second")
  return %y : !row
}

// The sums before a ReLU are not rounded, and a reshape passes its operand's steps on.
// CHECK-LABEL: @relu_and_reshape
// CHECK: tf.MatMul {{.*}}"first"
// CHECK-NEXT: tf.Relu
// CHECK-NEXT: quant.qcast {{.*}}i8:f32, 0.015625:-128>
// CHECK-NOT: quant.qcast
// CHECK: tf.MatMul {{.*}}"second"
func.func @relu_and_reshape(%x: !row {npu.name = "x"}) -> tensor<2x1xf32> attributes {quant.ranges = #quant.ranges<
    "x" = [-4.0, 4.0], "relu" = [0.0, 3.984375], "column" = [0.0, 3.984375], "second" = [0.0, 4.0]>} {
  %w = tf.Const dense<[1.0, 0.0, 0.0, 1.0]> : tensor<2x2xf32>
  %v = tf.Const dense<1.0> : tensor<1x1xf32>
  %h = tf.MatMul %x, %w : !row loc("first")
  %r = tf.Relu %h : !row loc("relu")
  %c = tf.Reshape %r : tensor<2x1xf32> loc("column")
  %y = tf.MatMul %c, %v : tensor<2x1xf32> loc("second")
  return %y : tensor<2x1xf32>
}

// What no product reads keeps sixteen bits, and a chain that will be one table is rounded once.
// CHECK-LABEL: @between_products
// CHECK: tf.MatMul {{.*}}"first"
// FLOAT-NEXT: quant.qcast {{.*}}i16:f32
// IO-NEXT: quant.qcast {{.*}}i8:f32
// CHECK: tf.Sigmoid
// FLOAT-NEXT: tf.Mul
// IO-NEXT: quant.qcast {{.*}}i8:f32, 0.00390625:-128>
// CHECK: quant.qcast {{.*}}i8:f32{{.*}}"product"
func.func @between_products(%x: !row {npu.name = "x"}) -> !row attributes {quant.ranges = #quant.ranges<
    "x" = [-3.0, 3.0], "first" = [-3.0, 3.0], "gate" = [0.0, 1.0], "product" = [-0.3, 3.0], "second" = [-0.3, 3.0]>} {
  %w = tf.Const dense<[1.0, 0.0, 0.0, 1.0]> : tensor<2x2xf32>
  %h = tf.MatMul %x, %w : !row loc("first")
  %s = tf.Sigmoid %h : !row loc("gate")
  %m = tf.Mul %h, %s : !row loc("product")
  %y = tf.MatMul %m, %w : !row loc("second")
  return %y : !row
}

// Exact arithmetic before the first product stays in floats, and so does all after the last.
// The scaled input has no range of its own, and takes it from the input's.
// CHECK-LABEL: @float_ends
// FLOAT-NOT: quant.qcast
// FLOAT: tf.Mul %x
// FLOAT-NEXT: quant.qcast {{.*}}i8:f32, 0.015625>
// FLOAT: tf.MatMul
// FLOAT-NEXT: tf.Softmax
// FLOAT-NEXT: return
// IO: tf.Softmax
// IO-NEXT: quant.qcast {{.*}}i8:f32, 0.00390625:-128>
func.func @float_ends(%x: !row {npu.name = "x"}) -> !row attributes {quant.ranges = #quant.ranges<
    "x" = [-4.0, 3.96875], "dense" = [-2.0, 2.0]>} {
  %half = tf.Const dense<0.5> : tensor<f32>
  %w = tf.Const dense<[1.0, 0.0, 0.0, 1.0]> : tensor<2x2xf32>
  %n = tf.Mul %x, %half : !row loc("scaled")
  %h = tf.MatMul %n, %w : !row loc("dense")
  %y = tf.Softmax %h {axes = [1]} : !row loc("softmax")
  return %y : !row
}

// CHECK-LABEL: @no_product
// FLOAT-NEXT: tf.Tanh %x
// FLOAT-NEXT: return
// IO: quant.qcast {{.*}}i8:f32, 0.0078125>
func.func @no_product(%x: !row {npu.name = "x"}) -> !row attributes {quant.ranges = #quant.ranges<"x" = [-4.0, 4.0]>} {
  %y = tf.Tanh %x : !row loc("tanh")
  return %y : !row
}

// A state and the result that feeds it share one type, which covers both.
// CHECK-LABEL: @state
// FLOAT-SAME: tensor<1x2x!quant.uniform<i16:f32, [[STEP:[0-9.e-]+]]>> {npu.name = "h"
// IO-SAME: tensor<1x2x!quant.uniform<i8:f32, 0.03125>> {npu.name = "h"
// FLOAT: quant.qcast {{.*}}i16:f32, [[STEP]]>> loc("next")
// IO: quant.qcast {{.*}}i8:f32, 0.03125>> loc("next")
func.func @state(%x: !row {npu.name = "x"}, %h: !row {npu.name = "h", npu.next = 0 : i64}) -> (!row, !row) attributes {
    quant.ranges = #quant.ranges<"x" = [-4.0, 4.0], "h" = [-1.0, 1.0], "dense" = [-1.0, 1.0], "next" = [-4.0, 3.96875]>} {
  %w = tf.Const dense<[0.25, 0.0, 0.0, 0.25]> : tensor<2x2xf32>
  %d = tf.MatMul %h, %w : !row loc("dense")
  %next = tf.AddV2 %d, %x : !row loc("next")
  return %next, %next : !row, !row
}

// CHECK-LABEL: @loop
// FLOAT: tf.For {{.*}} : tensor<1x2x!quant.uniform<i16:f32
// IO: tf.For {{.*}} : tensor<1x2x!quant.uniform<i8:f32
// CHECK: tf.MatMul
// CHECK-NEXT: quant.qcast
// CHECK-NEXT: tf.Yield
func.func @loop(%x: !row {npu.name = "x"}) -> !row attributes {quant.ranges = #quant.ranges<
    "x" = [-3.0, 3.0], "loop" = [-3.0, 3.0], "loop#1" = [-3.0, 3.0], "step" = [-3.0, 3.0]>} {
  %w = tf.Const dense<[0.0, 1.0, 1.0, 0.0]> : tensor<2x2xf32>
  %last = tf.For %x {count = 3, carried = 1} : !row {
  ^bb0(%h: !row):
    %next = tf.MatMul %h, %w : !row loc("step")
    tf.Yield %next
  } loc("loop")
  return %last : !row
}

// The model's own scales and storage stay, and need no range.
// CHECK-LABEL: @quantized_already
// CHECK-NOT: quant.qcast
// CHECK: tf.Const dense<{{\[\[}}7, 0], [0, -8]]> : tensor<2x2x!quant.uniform<i4:f32, 0.25>>
// CHECK: tf.MatMul
// CHECK-NEXT: quant.qcast {{.*}}i8<-127:127>:f32, 0.75>
// CHECK-NEXT: return
!own = tensor<1x2x!quant.uniform<i8<-127:127>:f32, 0.75>>
func.func @quantized_already(%x: !own) -> !own {
  %stored = tf.Const dense<[7, 0, 0, -8]> : tensor<2x2x!quant.uniform<i4:f32, 0.25>>
  %w = quant.dcast %stored : tensor<2x2xf32>
  %real = quant.dcast %x : !row
  %h = tf.MatMul %real, %w : !row
  %y = quant.qcast %h : !own
  return %y : !own
}

// CHECK-LABEL: @plain_integers
// CHECK-NEXT: tf.AddV2 %n, %n : tensor<2xi32>
// CHECK-NEXT: return
func.func @plain_integers(%n: tensor<2xi32>) -> tensor<2xi32> {
  %y = tf.AddV2 %n, %n : tensor<2xi32>
  return %y : tensor<2xi32>
}

// A result that was always zero gets the finest scale that its operands allow.
// CHECK-LABEL: @dead_sum
// IO: quant.qcast {{.*}}i8:f32, 0.015748{{[0-9]*}}:-128>
func.func @dead_sum(%x: !row {npu.name = "x"}) -> !row attributes {quant.ranges = #quant.ranges<
    "x" = [0.0, 255.0], "dead" = [0.0, 0.0]>} {
  %d = tf.Sub %x, %x : !row loc("dead")
  return %d : !row
}

// A bias that switches its channel off is cut, and costs the other channel nothing.
// CHECK-LABEL: @huge_bias
// IO: tf.Const dense<[-{{[0-9]?[0-9]?[0-9]?[0-9]}}.{{[0-9]*}}, 1.0]>
// IO: tf.Relu
// IO-NEXT: quant.qcast {{.*}}i8:f32, 0.015625:-128>
func.func @huge_bias(%x: !row {npu.name = "x"}) -> !row attributes {quant.ranges = #quant.ranges<
    "x" = [-4.0, 4.0], "live" = [0.0, 3.984375]>} {
  %w = tf.Const dense<[0.5, 0.0, 0.0, 0.25]> : tensor<2x2xf32>
  %b = tf.Const dense<[-1.0e12, 1.0]> : tensor<2xf32>
  %h = tf.MatMul %x, %w, %b : !row loc("dense")
  %y = tf.Relu %h : !row loc("live")
  return %y : !row
}

// -----

// expected-error @unknown {{has no calibrated range; give calibration data}}
func.func @no_range(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = tf.Const dense<1.0> : tensor<2x2xf32>
  %y = tf.MatMul %x, %w : tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}
