/* int8 weights that are stored as codes of four bits, with a factor for each block or none. */
#ifndef NPU_INT4_H
#define NPU_INT4_H

#include "kernels/product.h"

/* What one output channel has under one tap. Its codes start on a byte, the lowest bits first. */
typedef struct {
    const uint8_t *codes;
    const int8_t *factors;
} npu_int4_tap;

/* `index` counts the taps of all the output channels. */
NPU_INLINE npu_int4_tap npu_int4_tap_of(const npu_call *call, ptrdiff_t index, int32_t depth) {
    const int8_t *factors = (const int8_t *)call->in[NPU_WEIGHT_TABLE];
    const int32_t blocks = (depth + NPU_INT4_BLOCK - 1) / NPU_INT4_BLOCK;
    const npu_int4_tap tap = {(const uint8_t *)call->in[NPU_WEIGHTS] + index * ((depth + 1) / 2),
                              factors ? factors + index * blocks : factors};
    return tap;
}

NPU_INLINE int32_t npu_int4_code(npu_int4_tap tap, int32_t k) {
    return ((tap.codes[k >> 1] >> 4 * (k & 1) & 15) ^ 8) - 8;
}

NPU_INLINE int32_t npu_int4_factor(npu_int4_tap tap, int32_t k) {
    return tap.factors ? tap.factors[k / NPU_INT4_BLOCK] : 1;
}

#endif
