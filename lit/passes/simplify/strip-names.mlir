// RUN: npu-opt %s --strip-names --check-numerics | filecheck %s

// The ends keep their names, since callers use them.
// CHECK-LABEL: @layers
// CHECK-SAME: npu.name = "x"{{.*}}npu.name = "y"
// CHECK-NOT: secret
func.func @layers(%x: tensor<2xf32> {npu.name = "x"}) -> (tensor<2xf32> {npu.name = "y"}) {
  %e = tf.Exp %x : tensor<2xf32> loc("secret")
  %y = tf.Relu %e : tensor<2xf32> loc(fused["secret/first", "secret/second"])
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @loop
// CHECK-NOT: secret
func.func @loop(%x: tensor<2xf32>) -> tensor<2xf32> {
  %last = tf.For %x {count = 2, carried = 1} : tensor<2xf32> {
  ^bb0(%h: tensor<2xf32>):
    %next = tf.Tanh %h : tensor<2xf32> loc("secret/step")
    tf.Yield %next
  } loc("secret/loop")
  return %last : tensor<2xf32>
}
