/* Convolution and dense layers in floats. */
#include "kernels/product.h"

NPU_INLINE float npu_dot_real(const npu_f32 *pixel, const npu_f32 *weights, int32_t count) {
    float lanes[4] = {0, 0, 0, 0};
    int32_t k = 0;
    for (; k + 4 <= count; k += 4)
        for (int32_t lane = 0; lane < 4; lane++) lanes[lane] += pixel[k + lane] * weights[k + lane];
    for (; k < count; k++) lanes[0] += pixel[k] * weights[k];
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

NPU_KERNEL void npu_conv_real(const npu_product *p, const npu_call *call) {
    const int32_t depth = p->input.channels / p->groups, outputs = p->output.channels / p->groups;
    const ptrdiff_t filter_size = (ptrdiff_t)p->window.rows.size * p->window.columns.size * depth;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float sums[NPU_RUN];
        npu_start_real_sums(call, sums, run);
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run);) {
            const npu_f32 *pixel =
                (const npu_f32 *)call->in[NPU_INPUT] + npu_index(&p->input, tap.y, tap.x, 0);
            const npu_f32 *weights = (const npu_f32 *)call->in[NPU_WEIGHTS] +
                                     (tap.row * p->window.columns.size + tap.column) * depth;
            for (int32_t i = 0, c = run.channel; i < run.count; i++, c++)
                sums[i] +=
                    npu_dot_real(pixel + c / outputs * depth, weights + c * filter_size, depth);
        }
        npu_finish_real_sums(p, call, sums, run);
    }
}
