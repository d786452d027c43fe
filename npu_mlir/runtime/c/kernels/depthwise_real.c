/* Depthwise convolution with one filter a channel, in floats. */
#include "kernels/product.h"

NPU_KERNEL void npu_depthwise_real(const npu_product *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float sums[NPU_RUN];
        npu_start_real_sums(call, sums, run);
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run);) {
            const ptrdiff_t position = tap.row * p->window.columns.size + tap.column;
            const npu_f32 *weights = (const npu_f32 *)call->in[NPU_WEIGHTS] +
                                     position * p->output.channels + run.channel;
            float pixel[NPU_RUN];
            npu_load_reals(pixel, &p->input, call->in[NPU_INPUT], npu_run_at(run, tap.y, tap.x));
            for (int32_t i = 0; i < run.count; i++) sums[i] += pixel[i] * weights[i];
        }
        npu_finish_real_sums(p, call, sums, run);
    }
}
