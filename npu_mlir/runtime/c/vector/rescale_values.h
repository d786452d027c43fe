/* One factor for many values. */
#ifndef NPU_VECTOR_RESCALE_VALUES_H
#define NPU_VECTOR_RESCALE_VALUES_H

#include "vector/rescale.h"

/* For a loop with more to do: a factor, and the zero points that its operands have. */
typedef struct {
    npu_scaler scaler;
    int32_t is_small, lhs_zero, rhs_zero;
} npu_rescaler;

NPU_VECTOR npu_rescaler npu_rescaler_for(npu_factor factor, int32_t lhs_zero, int32_t rhs_zero) {
    return (npu_rescaler){npu_scaler_for(factor), factor.shift < 0, lhs_zero, rhs_zero};
}

NPU_VECTOR npu_ints npu_rescale_by(npu_ints x, const npu_rescaler *r) {
    if (!r->is_small)
        x = (npu_ints)((npu_words)npu_between(x, ~r->scaler.limit, r->scaler.limit)
                       << (npu_words)r->scaler.left);
    return npu_scale(x, &r->scaler, NPU_TIES_AWAY);
}

/* npu_align, for a factor that passes npu_can_scale. `to` may be `from`. */
NPU_OUTLINED void npu_align_values(npu_ints *to, const npu_stored *from, int32_t vectors,
                                   int32_t left_shift, npu_factor factor) {
    const int32_t doublings = left_shift + factor.shift - 1;
    if (factor.multiplier == 1 << 30 && factor.shift <= 1 && doublings >= 0) {
        for (int32_t i = 0; i < vectors; i++) to[i] = (npu_ints)((npu_words)from[i] << doublings);
        return;
    }
    const npu_rescaler rescaler = npu_rescaler_for(factor, 0, 0);
    for (int32_t i = 0; i < vectors; i++)
        to[i] = npu_rescale_by((npu_ints)((npu_words)from[i] << left_shift), &rescaler);
}

#endif
