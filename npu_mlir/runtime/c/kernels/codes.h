/* Compressed weights: rows of codes of a few bits, the lowest bits first. */
#ifndef NPU_CODES_H
#define NPU_CODES_H

#include "kernels/decoded.h"

/* The levels of some codes in a row of `length`: linear, unless the weight table is a codebook. */
NPU_INLINE void npu_load_levels(float *to, const npu_product *p, const npu_call *call, int32_t row,
                                int32_t length, int32_t first, int32_t count) {
    const int32_t bits = p->weight_bits, middle = 1 << (bits - 1);
    const uint8_t *codes =
        (const uint8_t *)call->in[NPU_WEIGHTS] + (ptrdiff_t)row * ((length * bits + 7) / 8);
    const npu_f32 *codebook = (const npu_f32 *)call->in[NPU_WEIGHT_TABLE];
    if (bits == 8 && !codebook) {
        for (int32_t k = 0; k < count; k++) to[k] = (float)(codes[first + k] - middle);
        return;
    }
    for (int32_t k = 0, at = first * bits; k < count; k++, at += bits) {
        const int32_t two_bytes = codes[at >> 3] | codes[(at + bits - 1) >> 3] << 8;
        const int32_t code = two_bytes >> (at & 7) & (2 * middle - 1);
        to[k] = codebook ? codebook[code] : (float)(code - middle);
    }
}

#endif
