/* Convolution and dense layers in floats. */
#include "kernels/taps.h"

NPU_INLINE float npu_dot_real(const npu_f32 *pixel, const npu_f32 *weights, int32_t count) {
    float lanes[4] = {0, 0, 0, 0};
    int32_t k = 0;
    for (; k + 4 <= count; k += 4)
        for (int32_t lane = 0; lane < 4; lane++) lanes[lane] += pixel[k + lane] * weights[k + lane];
    for (; k < count; k++) lanes[0] += pixel[k] * weights[k];
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

NPU_KERNEL void npu_conv_real(const npu_product *p, const npu_call *call) {
    const ptrdiff_t taps = (ptrdiff_t)p->window.rows.size * p->window.columns.size;
    const npu_f32 *image = (const npu_f32 *)call->in[NPU_INPUT],
                  *weights = (const npu_f32 *)call->in[NPU_WEIGHTS];
    NPU_CONVOLVE_REALS(
        npu_dot_real(image + at, weights + position * depth + channel * (taps * depth), depth))
}
