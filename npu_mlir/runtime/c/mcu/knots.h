/* A function as straight lines between int16 knots, which lie 2^gap apart. */
#ifndef NPU_KNOTS_H
#define NPU_KNOTS_H

#include "kernels/map.h"
#include "mcu/elements.h"

/* With `gap` more bits than the knots have. */
NPU_TEMPLATE npu_ints npu_between_knots(const npu_i16 *knots, int32_t gap, npu_ints x, int32_t n) {
    const npu_ints index = npu_vshr(x, gap), part = npu_vand(x, npu_vsplat((1 << gap) - 1));
    const npu_ints before = npu_vgather(knots, 2, index, n),
                   after = npu_vgather(knots + 1, 2, index, n);
    return npu_vadd(npu_vshl(before, gap), npu_vmul(npu_vsub(after, before), part));
}

/* Ties go upward. */
NPU_TEMPLATE npu_ints npu_drop_bits(npu_ints x, int32_t bits) {
    return npu_vshr(npu_vadd(x, npu_vsplat(1 << bits >> 1)), bits);
}

#endif
