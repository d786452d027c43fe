/* Convolution and dense layers in floats. Each sum starts from its bias and takes its products in
 * order, as mcu/conv_real.c does, so that a microcontroller gives these very bytes. */
#include "kernels/product.h"

/* Several sums at once, since each addition waits for the one before. */
NPU_INLINE void npu_add_products(float *sums, int32_t count, const npu_f32 *pixel,
                                 const npu_f32 *weights, ptrdiff_t stride, int32_t depth) {
    for (; count >= 4; count -= 4, sums += 4, weights += 4 * stride) {
        float a = sums[0], b = sums[1], c = sums[2], d = sums[3];
        for (int32_t k = 0; k < depth; k++) {
            a += pixel[k] * weights[k], b += pixel[k] * weights[stride + k];
            c += pixel[k] * weights[2 * stride + k], d += pixel[k] * weights[3 * stride + k];
        }
        sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
    }
    for (; count > 0; count--, sums++, weights += stride)
        for (int32_t k = 0; k < depth; k++) *sums += pixel[k] * weights[k];
}

NPU_KERNEL void npu_conv_real(const npu_product *p, const npu_call *call) {
    const int32_t depth = p->input.channels / p->groups, outputs = p->output.channels / p->groups;
    const ptrdiff_t length = (ptrdiff_t)p->window.rows.size * p->window.columns.size * depth;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        const int32_t first = run.channel / outputs * depth;
        float sums[NPU_RUN];
        run.count = npu_min(run.count, outputs - run.channel % outputs);
        npu_start_real_sums(call, sums, run);
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run);) {
            const ptrdiff_t at = npu_index(&p->input, tap.y, tap.x, 0) + first;
            const int32_t position = tap.row * p->window.columns.size + tap.column;
            npu_add_products(sums, run.count, (const npu_f32 *)call->in[NPU_INPUT] + at,
                             (const npu_f32 *)call->in[NPU_WEIGHTS] + run.channel * length +
                                 position * depth,
                             length, depth);
        }
        npu_finish_real_sums(p, call, sums, run);
    }
}
