// RUN: npu-opt --load %S/../../examples/plugin/cmd_pass.py %s --compile='%small opt=O0 before=synchronize=merge-launches' --check-numerics | filecheck %s
// RUN: npuc compile --load %S/../../examples/plugin/cmd_pass.py %s --%small --opt O0 --before synchronize=merge-launches -o %t.npum

// The file is timed as the pass left it, with no plugin at hand.
// RUN: npuc perf %s --%small --opt O0 | filecheck %s --check-prefix APART
// RUN: npuc perf %t.npum | filecheck %s --check-prefix MERGED

// The second layer loads what the first has stored, so `synchronize` orders the two.
// CHECK: cmd.launch
// CHECK: cmd.signal store[0] to load[0]
// CHECK-NOT: cmd.launch
// APART: launch overhead {{.*}} starts the cores 2 times
// APART: latency 215 µs
// MERGED: launch overhead {{.*}} starts the cores 1 time
// MERGED: latency 115 µs
func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
  %a = tf.Tanh %x : tensor<6xf32> loc("tanh")
  %y = tf.Exp %a : tensor<6xf32> loc("exp")
  return %y : tensor<6xf32>
}
