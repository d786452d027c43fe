/* The integer rescale in a few operations, and yet exact, for the blocks that pack_rescale.h finds
 * fit for it. It adds the zero point. A vector's constants lie `vectors` apart. */
#ifndef NPU_VECTOR_QUICK_RESCALE_H
#define NPU_VECTOR_QUICK_RESCALE_H

#include "vector/packed.h"

#if NPU_HAS_FLOORED_FMA
/* In floats, each step rounded downward. After a ReLU, one line often has all the result's steps in
 * their right places.
 *
 * Otherwise the factor is high + low, where `high` has all but the multiplier's last 7 bits. The
 * first of TFLite Micro's roundings adds a `nudge` away from zero, and the second one half. For a
 * sum below 2^24, x * high is a multiple of 2^7 in the multiplier's units, and so is its distance
 * to any step of the result. x * low + nudge is within 2^31 units, where every such multiple is a
 * float. So rounding it downward never crosses a step, and nor does any later rounding. */
NPU_VECTOR npu_ints npu_rescale_quickly(npu_ints x, const npu_ints *constants, ptrdiff_t vectors,
                                        int kind) {
    npu_reals c[NPU_OFFSET + 1];
    NPU_UNROLLED(i, NPU_OFFSET + 1) c[i] = (npu_reals)npu_load(constants + i * vectors);
    if (kind == NPU_QUICK_UP) return npu_floor_of_line(x, c[NPU_HIGH], c[NPU_OFFSET]);
    return npu_floor_of_fine_line(x, c[NPU_HIGH], c[NPU_LOW], c[NPU_NUDGE], c[NPU_OFFSET]);
}
#else
/* NEON has an instruction for each of the two roundings. */
NPU_VECTOR npu_ints npu_rescale_quickly(npu_ints x, const npu_ints *constants, ptrdiff_t vectors,
                                        int kind) {
    x = vqrdmulhq_s32(x, npu_load(constants + NPU_SCALE * vectors));
    if (kind == NPU_QUICK_AWAY) x += x >> 31;
    return vrshlq_s32(x, npu_load(constants + NPU_SHIFT * vectors)) +
           npu_load(constants + NPU_OFFSET * vectors);
}
#endif

/* Runs a kernel that may rescale quickly. */
NPU_VECTOR void npu_with_floors(void (*kernel)(const npu_product *, const npu_call *),
                                const npu_product *p, const npu_call *call) {
#ifdef NPU_FLOORS_BY_MODE
    if (p->rounding != NPU_ROUND_FLOAT) {
        const uint32_t mode = npu_begin_floors();
        kernel(p, call);
        npu_end_floors(mode);
        return;
    }
#endif
    kernel(p, call);
}

#endif
