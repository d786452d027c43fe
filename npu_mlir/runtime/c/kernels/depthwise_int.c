/* Depthwise convolution with one filter a channel, int8 weights and int8 or int16 activations. */
#include "kernels/product.h"

NPU_KERNEL void npu_depthwise_int(const npu_product *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t sums[NPU_RUN];
        for (int32_t i = 0; i < run.count; i++) sums[i] = 0;
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run);) {
            const ptrdiff_t position = tap.row * p->window.columns.size + tap.column;
            const int8_t *weights =
                (const int8_t *)call->in[NPU_WEIGHTS] + position * p->output.channels + run.channel;
            int32_t pixel[NPU_RUN];
            npu_load_ints(pixel, &p->input, call->in[NPU_INPUT], npu_run_at(run, tap.y, tap.x));
            for (int32_t i = 0; i < run.count; i++)
                sums[i] += pixel[i] * (weights[i] - p->weight_zero_point);
        }
        npu_finish_sums(p, call, sums, run);
    }
}
