/* Convolution and dense layers, with int8 weights and int8 or int16 activations. */
#include "kernels/product.h"

NPU_INLINE int64_t npu_dot_int(const npu_product *p, const void *image, ptrdiff_t at,
                               const int8_t *weights, int32_t count) {
    const int16_t zero = (int16_t)p->input.zero_point, weight_zero = (int16_t)p->weight_zero_point;
    if (p->input.type == NPU_I16) {
        const npu_i16 *pixel = (const npu_i16 *)image + at;
        int64_t sum = 0;
        for (int32_t k = 0; k < count; k++) sum += pixel[k] * (weights[k] - weight_zero);
        return sum;
    }
    const int8_t *pixel = (const int8_t *)image + at;
    int32_t sum = 0;
    for (int32_t k = 0; k < count; k++)
        sum += (int16_t)(pixel[k] - zero) * (int16_t)(weights[k] - weight_zero);
    return sum;
}

NPU_KERNEL void npu_conv_int(const npu_product *p, const npu_call *call) {
    const int32_t depth = p->input.channels / p->groups, outputs = p->output.channels / p->groups;
    const ptrdiff_t filter_size = (ptrdiff_t)p->window.rows.size * p->window.columns.size * depth;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t sums[NPU_RUN];
        for (int32_t i = 0; i < run.count; i++) sums[i] = 0;
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run);) {
            const ptrdiff_t pixel = npu_index(&p->input, tap.y, tap.x, 0);
            const int8_t *weights = (const int8_t *)call->in[NPU_WEIGHTS] +
                                    (tap.row * p->window.columns.size + tap.column) * depth;
            for (int32_t i = 0, c = run.channel; i < run.count; i++, c++)
                sums[i] += npu_dot_int(p, call->in[NPU_INPUT], pixel + c / outputs * depth,
                                       weights + c * filter_size, depth);
        }
        npu_finish_sums(p, call, sums, run);
    }
}
