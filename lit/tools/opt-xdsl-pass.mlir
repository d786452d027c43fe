// RUN: npu-opt --load %S/../../examples/plugin/xdsl_pass.py %s --expand-swish --check-numerics | filecheck %s
// RUN: npuc compile --load %S/../../examples/plugin/xdsl_pass.py %s --before lower-to-npu=expand-swish -o %t/m.npum
// RUN: npuc inspect %t/m.npum | filecheck %s --check-prefix LAYERS

// Each new op bears the name of the layer that it replaces.
// CHECK: tf.Sigmoid %x {{.*}} loc("first")
// CHECK-NEXT: %a = tf.Mul {{.*}} loc("first")
// CHECK-NEXT: tf.Sigmoid %a {{.*}} loc("second")
// CHECK-NEXT: %b = tf.Mul {{.*}} loc("second")
// CHECK-NEXT: %c = tf.Tanh %b {{.*}} loc("third")
// LAYERS: first {{.*}}binary
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = tf.Swish %x : tensor<4xf32> loc("first")
  %b = tf.Swish %a : tensor<4xf32> loc("second")
  %c = tf.Tanh %b : tensor<4xf32> loc("third")
  return %c : tensor<4xf32>
}
