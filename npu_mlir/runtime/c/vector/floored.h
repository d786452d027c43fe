/* A rescale to eight bits in four float operations, as floor(x * (high + low) + offset).
 *
 * The two floats hold all 31 bits of the multiplier, and the rounding constants and the zero point
 * go into the sum's start, which leaves a tiny offset. That is exact for nearly every channel.
 * Packing checks it at each step of the result, and leaves the other blocks to npu_scale. */
#ifndef NPU_VECTOR_FLOORED_H
#define NPU_VECTOR_FLOORED_H

#include "vector/packed.h"

#if NPU_HAS_FLOORED_FMA
typedef struct {
    npu_reals high, low;
    npu_ints offset, pivot, negative_offset; /* sums below the pivot were negative */
} npu_floorer;

NPU_VECTOR npu_floorer npu_floorer_at(const npu_ints *constants, int32_t vectors, int ties_away) {
    const npu_floorer f = {
        (npu_reals)npu_load(constants + NPU_HIGH * vectors),
        (npu_reals)npu_load(constants + NPU_LOW * vectors),
        npu_load(constants + NPU_OFFSET * vectors),
        npu_load(constants + (ties_away ? NPU_PIVOT : NPU_OFFSET) * vectors),
        npu_load(constants + (ties_away ? NPU_NEGATIVE_OFFSET : NPU_OFFSET) * vectors),
    };
    return f;
}

NPU_VECTOR npu_ints npu_floored(npu_ints x, const npu_floorer *f, int ties_away) {
    const npu_reals real = npu_to_reals(x);
    const npu_ints offset =
        ties_away ? npu_if_less(x, f->pivot, f->negative_offset, f->offset) : f->offset;
    return npu_floor_of_fma(real, f->high, npu_fma(real, f->low, (npu_reals)offset));
}
#endif

#endif
