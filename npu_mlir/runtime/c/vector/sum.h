/* The sum of two quantized values. It takes three rescales, but an estimate in floats rounds to
 * the same integer unless it falls next to a tie, so they are rarely needed. */
#ifndef NPU_VECTOR_SUM_H
#define NPU_VECTOR_SUM_H

#include "vector/rescale.h"

typedef struct {
    float lhs, rhs; /* what one step of each operand adds to the result */
    float trusted;  /* how far from an integer an estimate may lie */
} npu_estimate;

/* `reach` is the most that an operand differs from its zero point. */
NPU_INLINE int npu_can_sum(const npu_alignment *a, int32_t reach) {
    return npu_can_scale(a->lhs) && npu_can_scale(a->rhs) && npu_can_scale(a->output) &&
           a->lhs.shift <= 0 && a->rhs.shift <= 0 && a->left_shift >= 0 && a->left_shift <= 30 &&
           reach <= 1 << (30 - a->left_shift);
}

NPU_INLINE int32_t npu_reach(int32_t low, int32_t high, int32_t zero_point) {
    return npu_max(zero_point - low, high - zero_point + 1);
}

NPU_INLINE int32_t npu_tensor_reach(const npu_tensor *t) {
    const int32_t half = t->type == NPU_I8 ? 128 : 32768;
    return npu_reach(-half, half - 1, t->zero_point);
}

NPU_INLINE npu_estimate npu_estimate_of(const npu_alignment *a, int32_t reach, int subtracts) {
    const double output = npu_factor_value(a->output), whole = output * (1 << a->left_shift);
    const double lhs = whole * npu_factor_value(a->lhs), rhs = whole * npu_factor_value(a->rhs);
    /* Each aligned operand is off by less than 1, and the last rescale's first rounding by half a
     * step before its shift. A float product and sum err by 3 parts in 2^24. */
    const double first_rounding = 0.5 / (double)((int64_t)1 << npu_max(-a->output.shift, 0));
    const double doubt = 2 * output + first_rounding + (lhs + rhs) * reach / (1 << 22) + 1e-6;
    npu_estimate estimate = {(float)lhs, (float)(subtracts ? -rhs : rhs), (float)(0.5 - doubt)};
    return estimate;
}

NPU_OUTLINED npu_ints npu_exact_sum(npu_ints x, npu_ints y, const npu_alignment *a, int subtracts) {
    const npu_scaler lhs = npu_scaler_for(a->lhs), rhs = npu_scaler_for(a->rhs);
    const npu_scaler output = npu_scaler_for(a->output);
    const int32_t unit = 1 << a->left_shift;
    x = npu_scale(x * unit, &lhs, NPU_ANY_FACTOR);
    y = npu_scale(y * unit, &rhs, NPU_ANY_FACTOR);
    return npu_scale(subtracts ? x - y : x + y, &output, NPU_ANY_FACTOR);
}

/* The operands and the result are without their zero points. */
NPU_VECTOR npu_ints npu_sum(npu_ints x, npu_ints y, const npu_alignment *a, npu_estimate estimate) {
    const npu_reals real =
        npu_fma(npu_to_reals(x), npu_splat_real(estimate.lhs), npu_to_reals(y) * estimate.rhs);
    const npu_ints nearest = npu_nearest(real);
    const npu_reals distance = (npu_reals)((npu_ints)(real - npu_to_reals(nearest)) & INT32_MAX);
    if (__builtin_expect(npu_any_above(distance, npu_splat_real(estimate.trusted)), 0))
        return npu_exact_sum(x, y, a, estimate.rhs < 0);
    return nearest;
}

#endif
