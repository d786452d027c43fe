/* The integer rescale in five float operations, each rounded downward, and yet exact.
 *
 * The factor is high + low, where `high` has all but the multiplier's last 7 bits. The first of
 * TFLite Micro's roundings adds a `nudge` away from zero, and the second one half. For a sum below
 * 2^24, x * high is a multiple of 2^7 in the multiplier's units, and so is its distance to any step
 * of the result. x * low + nudge is within 2^31 units, where every such multiple is a float. So
 * rounding it downward never crosses a step, and nor does any later rounding. */
#ifndef NPU_VECTOR_FLOORED_H
#define NPU_VECTOR_FLOORED_H

#include "vector/packed.h"

#if NPU_HAS_FLOORED_FMA
typedef struct {
    npu_reals high, low, nudge, offset; /* the offset is the zero point and a half */
} npu_floorer;

NPU_VECTOR npu_floorer npu_floorer_at(const npu_ints *constants, ptrdiff_t vectors) {
    const npu_floorer f = {
        (npu_reals)npu_load(constants + NPU_HIGH * vectors),
        (npu_reals)npu_load(constants + NPU_LOW * vectors),
        (npu_reals)npu_load(constants + NPU_NUDGE * vectors),
        (npu_reals)npu_load(constants + NPU_OFFSET * vectors),
    };
    return f;
}

NPU_VECTOR npu_ints npu_floored(npu_ints x, const npu_floorer *f, int ties_away) {
    const npu_reals nudge = ties_away ? npu_with_sign_of(f->nudge, x) : f->nudge;
    return npu_floor_of_line(x, f->high, f->low, nudge, f->offset);
}
#endif

#endif
