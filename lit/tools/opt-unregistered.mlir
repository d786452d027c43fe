// RUN: npu-opt %s --allow-unregistered-dialect --simplify --cse --dce | filecheck %s
// RUN: not npu-opt %s 2>&1 | filecheck %s --check-prefix REFUSED
// RUN: not npu-opt %s --allow-unregistered-dialect --dce --check-numerics 2>&1 | filecheck %s --check-prefix RUNS
// RUN: sed 's/mine.blur/tf.Rleu/' %s | not npu-opt --allow-unregistered-dialect 2>&1 | filecheck %s --check-prefix TYPO

// An unknown op may have effects, so it stays even if nothing reads it.
// CHECK: %a = "mine.blur"(%x) {radius = 2 : i64}
// CHECK-NEXT: "mine.log"(%a)
// CHECK-NEXT: tf.Relu %a
// CHECK-NEXT: return
// REFUSED: mine.blur is not registered
// RUNS: mine.blur: has no numpy evaluation
// TYPO: tf has no op tf.Rleu
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = "mine.blur"(%x) {radius = 2 : i64} : (tensor<4xf32>) -> tensor<4xf32>
  %unread = "mine.log"(%a) : (tensor<4xf32>) -> tensor<4xf32>
  %dead = tf.Exp %a : tensor<4xf32>
  %b = tf.Relu %a : tensor<4xf32>
  return %b : tensor<4xf32>
}
