/* From floats to whole steps of a scale, as the portable division and rounding give them. */
#ifndef NPU_VECTOR_STEPS_H
#define NPU_VECTOR_STEPS_H

#include "vector/lanes.h"

/* Within these, nothing below overflows, and only what rounds to zero underflows. */
NPU_INLINE int npu_can_count_steps(float scale) {
    return scale > 1e-25f && scale < 1e25f;
}

typedef struct {
    float scale, reciprocal, limit;
    int32_t ties_away;
} npu_stepper;

NPU_INLINE npu_stepper npu_stepper_for(float scale, int32_t ties_away) {
    return (npu_stepper){scale, 1 / scale, scale * 4194304, ties_away};
}

/* One correction makes a product by the reciprocal the correctly rounded quotient (Brisebarre,
 * Muller and Raina, 2004). Results saturate far beyond int16, and NaN gives the least. */
NPU_VECTOR npu_ints npu_count_steps(npu_reals x, const npu_stepper *s) {
    x = npu_least_reals(npu_largest_reals(x, npu_splat_real(-s->limit)), npu_splat_real(s->limit));
    const npu_reals near = x * s->reciprocal, excess = npu_fma(near, npu_splat_real(-s->scale), x);
    const npu_reals exact = npu_fma(excess, npu_splat_real(s->reciprocal), near);
    const npu_ints steps = npu_nearest(exact);
    if (!s->ties_away) return steps;
    const npu_reals rest = exact - npu_to_reals(steps); /* a true comparison is -1 */
    return steps + ((exact < 0.0f) & (rest == -0.5f)) - ((exact > 0.0f) & (rest == 0.5f));
}

#endif
