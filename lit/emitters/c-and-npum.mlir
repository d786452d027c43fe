// RUN: npu-opt %s -p 'compile{target=portable}' -o %t/placed.mlir
// RUN: npu-translate %t/placed.mlir --emit c -o %t/net.c
// RUN: filecheck %s --check-prefix HEADER < %t/net.h
// RUN: filecheck %s --check-prefix SOURCE < %t/net.c
// RUN: npu-translate %t/placed.mlir --emit npum -o %t/net.npum
// RUN: npuc inspect %t/net.npum | filecheck %s --check-prefix NPUM
// RUN: not npu-translate %s --emit c -o %t/early.c 2>&1 | filecheck %s --check-prefix EARLY

// HEADER: #define NET_RAM_BYTES
// HEADER: void net_run(net_model *model);
// HEADER: float *net_input_audio_in(net_model *model)
// HEADER: float *net_output_score(net_model *model)

// SOURCE-NOT: malloc
// SOURCE: static const float constant_0[
// SOURCE: void net_run(net_model *model) {
// SOURCE: /* "dense" */
// SOURCE: run_step_0(&call);

// NPUM: audio/in
// NPUM: dense

// EARLY: run plan-memory
func.func @main(%x: tensor<1x2xf32> {npu.name = "audio/in"}) -> (tensor<1x1xf32> {npu.name = "score"}) {
  %w = tf.Const dense<[0.5, 2.0]> : tensor<2x1xf32>
  %y = tf.MatMul %x, %w : tensor<1x1xf32> loc("dense")
  return %y : tensor<1x1xf32>
}
