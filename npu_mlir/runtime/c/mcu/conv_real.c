/* Float convolutions and dense layers, which add in the order of kernels/conv_real.c. For each
 * four filters of a group, the weights are their biases and then their values side by side. */
#include "mcu/finish_real.h"

NPU_TEMPLATE void npu_real_dots(const int8_t *const *patches, int32_t pixels, const npu_f32 *w,
                                int32_t length, int32_t channels, npu_f32 *sums) {
    for (int32_t c = 0; c < channels; c += NPU_REAL_LANES) {
        npu_reals sum[NPU_PIXELS];
        const npu_f32 *x[NPU_PIXELS];
        NPU_UNROLL(4)
        for (int32_t i = 0; i < pixels; i++)
            sum[i] = npu_fload(w, NPU_REAL_LANES), x[i] = (const npu_f32 *)patches[i];
        w += NPU_REAL_LANES;
        for (int32_t left = length; left > 0; left--, w += NPU_REAL_LANES) {
            const npu_reals weights = npu_fload(w, NPU_REAL_LANES);
            NPU_UNROLL(4)
            for (int32_t i = 0; i < pixels; i++)
                sum[i] = npu_fadd(sum[i], npu_fscale(weights, *x[i]++));
        }
        NPU_UNROLL(4)
        for (int32_t i = 0; i < pixels; i++)
            npu_fstore(sums + i * NPU_CHANNELS + c, sum[i], NPU_REAL_LANES);
    }
}

NPU_OUTLINED void npu_multiply_reals(const int8_t *const *patches, int32_t pixels, const npu_f32 *w,
                                     int32_t length, int32_t channels, npu_f32 *sums) {
    if (pixels == 1)
        npu_real_dots(patches, 1, w, length, channels, sums);
    else
        npu_real_dots(patches, NPU_PIXELS, w, length, channels, sums);
}

NPU_TEMPLATE void npu_mcu_conv_real(const npu_product *p, const npu_call *call, int32_t traits) {
    const int32_t depth = p->input.channels / p->groups, outputs = p->output.channels / p->groups;
    const int32_t length = p->window.rows.size * p->window.columns.size * depth;
    const int8_t *patches[NPU_PIXELS];
    npu_f32 sums[NPU_PIXELS * NPU_CHANNELS];
    for (npu_position at = {call->rows.begin, 0}, next = at; at.y < call->rows.end; at = next) {
        const int32_t pixels = npu_tile_pixels(p, call, at, traits);
        const npu_f32 *weights = (const npu_f32 *)call->in[NPU_WEIGHTS];
        for (int32_t group = 0; group < p->groups; group++) {
            const int8_t *const image = (const int8_t *)call->in[NPU_INPUT] + group * depth * 4;
            next = npu_find_patches(patches, pixels, p, call, image, 4, at, depth, depth, length,
                                    traits);
            for (int32_t c = 0; c < outputs; c += NPU_CHANNELS) {
                const int32_t count = npu_tile_channels(outputs, c);
                npu_multiply_reals(patches, pixels, weights, length, count, sums);
                npu_finish_real_tile(p, call, at, pixels, sums, group * outputs + c, count, traits);
                weights += npu_round_up(count, NPU_REAL_LANES) * (length + 1);
            }
        }
    }
}
