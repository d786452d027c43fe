/* Convolution and dense layers, with int8 weights and int8 or int16 activations. */
#include "kernels/taps.h"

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
    const ptrdiff_t taps = (ptrdiff_t)p->window.rows.size * p->window.columns.size;
    const int8_t *weights = (const int8_t *)call->in[NPU_WEIGHTS];
    NPU_CONVOLVE_INTS(npu_dot_int(p, call->in[NPU_INPUT], at,
                                  weights + position * depth + channel * (taps * depth), depth))
}
