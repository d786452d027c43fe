/* The walk of the kernels that give a float32 for each element. */
#ifndef NPU_REAL_ELEMENTS_H
#define NPU_REAL_ELEMENTS_H

#include "mcu/elements.h"
#include "mcu/reals.h"

NPU_TEMPLATE npu_reals npu_reals_at(npu_elements from, int32_t c, int32_t n) {
    return from.stride ? npu_fload(from.start + 4 * c, n)
                       : npu_fsplat(*(const npu_f32 *)from.start);
}

/* As NPU_STORE_PIXEL, and it keeps to the bounds. */
#define NPU_STORE_REALS(c, n, call, p, y, x, traits, expression)                                   \
    do {                                                                                           \
        npu_f32 *const out = (npu_f32 *)(call)->out + npu_index(&(p)->output, y, x, 0);            \
        const npu_bounds bounds = (p)->bounds;                                                     \
        NPU_EACH_VECTOR(c, n, NPU_REAL_LANES, (p)->output.channels,                                \
                        npu_fstore(out + c, npu_fbound(expression, &bounds, traits), n));          \
    } while (0)

#endif
