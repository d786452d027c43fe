/* As conv_int, with weights of four bits. */
#include "kernels/int4.h"
#include "kernels/taps.h"

NPU_INLINE int64_t npu_int4_dot(const npu_product *p, const void *image, ptrdiff_t at,
                                npu_int4_tap tap, int32_t depth) {
    const npu_i16 *wide = (const npu_i16 *)image;
    const int8_t *bytes = (const int8_t *)image;
    int64_t sum = 0;
    for (int32_t start = 0; start < depth; start += NPU_INT4_BLOCK) {
        const int32_t end = npu_min(start + NPU_INT4_BLOCK, depth);
        int32_t block = 0;
        if (p->input.type == NPU_I16)
            for (int32_t k = start; k < end; k++) block += wide[at + k] * npu_int4_code(tap, k);
        else
            for (int32_t k = start; k < end; k++)
                block += (bytes[at + k] - p->input.zero_point) * npu_int4_code(tap, k);
        sum += block * npu_int4_factor(tap, start);
    }
    return sum;
}

NPU_KERNEL void npu_int4_conv(const npu_product *p, const npu_call *call) {
    const ptrdiff_t taps = (ptrdiff_t)p->window.rows.size * p->window.columns.size;
    NPU_CONVOLVE_INTS(npu_int4_dot(p, call->in[NPU_INPUT], at,
                                   npu_int4_tap_of(call, channel * taps + position, depth), depth))
}
