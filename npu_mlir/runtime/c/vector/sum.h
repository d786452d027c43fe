/* The sum of two quantized values. It takes three rescales, but an estimate in floats rounds to
 * the same integer unless it falls next to a tie, so they are rarely needed. */
#ifndef NPU_VECTOR_SUM_H
#define NPU_VECTOR_SUM_H

#include "vector/rescale.h"

/* The values that an operand can store. */
typedef struct {
    int32_t low, high, zero_point;
} npu_domain;

enum { NPU_GUARD = 400 };

/* Operands and result are stored values, with their zero points. */
typedef struct {
    float lhs, rhs, offset; /* the estimate is x * lhs + y * rhs + offset */
    float trusted;          /* how far from an integer it may lie */
    int32_t guarded;        /* whether that holds only while y * rhs + offset is within NPU_GUARD */
    int32_t lhs_zero, rhs_zero, output_zero, subtracts;
    npu_alignment alignment;
} npu_adder;

NPU_INLINE npu_domain npu_domain_of(const npu_tensor *t) {
    const int32_t half = t->type == NPU_I8 ? 128 : 32768;
    const npu_domain domain = {-half, half - 1, t->zero_point};
    return domain;
}

NPU_INLINE int npu_can_align(npu_domain d, int32_t left_shift, npu_factor factor) {
    if (!npu_can_scale(factor) || factor.shift > 0 || left_shift < 0 || left_shift > 30) return 0;
    return npu_max(d.zero_point - d.low, d.high - d.zero_point + 1) <= 1 << (30 - left_shift);
}

NPU_INLINE int npu_can_sum(const npu_alignment *a, npu_domain lhs, npu_domain rhs) {
    return npu_can_align(lhs, a->left_shift, a->lhs) && npu_can_align(rhs, a->left_shift, a->rhs) &&
           npu_can_scale(a->output);
}

NPU_INLINE double npu_magnitude(npu_domain d) {
    return (double)npu_max(-d.low, d.high) + npu_max(-d.zero_point, d.zero_point);
}

NPU_INLINE npu_adder npu_adder_of(const npu_alignment *a, npu_domain x, npu_domain y,
                                  npu_domain result, int subtracts) {
    const double output = npu_factor_value(a->output), whole = output * (1 << a->left_shift);
    const double lhs = whole * npu_factor_value(a->lhs), rhs = whole * npu_factor_value(a->rhs);
    const double signed_rhs = subtracts ? -rhs : rhs;
    const double offset = result.zero_point - lhs * x.zero_point - signed_rhs * y.zero_point;
    const double offset_size = offset < 0 ? -offset : offset, y_size = rhs * npu_magnitude(y);
    /* The terms' sizes, for a sum that does not saturate: x's is at most the others' and the sum's.
     */
    const int guarded = y_size > 2 * NPU_GUARD && result.high <= INT8_MAX;
    const double others = (guarded ? NPU_GUARD + 1 + offset_size : y_size) + offset_size;
    const double by_result = others + result.high + 3, by_domain = lhs * npu_magnitude(x);
    const double terms = others + (by_result < by_domain ? by_result : by_domain);
    /* Each aligned operand is off by less than 1, and the last rescale's first rounding by half a
     * step before its shift. The estimate's roundings are within four parts in 2^24 of the terms.
     */
    const double first_rounding = 0.5 / (double)((int64_t)1 << npu_max(-a->output.shift, 0));
    const double doubt = 2 * output + first_rounding + terms / (1 << 22) + 1e-6;
    const npu_adder adder = {(float)lhs,    (float)signed_rhs,
                             (float)offset, (float)(0.5 - doubt),
                             guarded,       x.zero_point,
                             y.zero_point,  result.zero_point,
                             subtracts,     *a};
    return adder;
}

NPU_OUTLINED npu_ints npu_exact_sum(npu_ints x, npu_ints y, const npu_adder *adder) {
    const npu_alignment *a = &adder->alignment;
    const npu_scaler lhs = npu_scaler_for(a->lhs), rhs = npu_scaler_for(a->rhs);
    const npu_scaler output = npu_scaler_for(a->output);
    const int32_t unit = 1 << a->left_shift;
    x = npu_scale((x - adder->lhs_zero) * unit, &lhs, NPU_ANY_FACTOR);
    y = npu_scale((y - adder->rhs_zero) * unit, &rhs, NPU_ANY_FACTOR);
    x = npu_scale(adder->subtracts ? x - y : x + y, &output, NPU_ANY_FACTOR);
    return npu_between(x, npu_splat(-(1 << 30)), npu_splat(1 << 30)) + adder->output_zero;
}

typedef struct {
    npu_reals lhs, rhs, offset, trusted;
    const npu_adder *adder;
} npu_estimator;

NPU_VECTOR npu_estimator npu_estimator_of(const npu_adder *a) {
    const npu_estimator e = {npu_splat_real(a->lhs), npu_splat_real(a->rhs),
                             npu_splat_real(a->offset), npu_splat_real(a->trusted), a};
    return e;
}

/* Adds y to x. Several vectors at once keep the processor busy, and share one test. */
NPU_VECTOR void npu_sum(npu_ints x[], const npu_ints y[], int vectors, const npu_estimator *e) {
    npu_reals estimates[4], distance = {0};
    NPU_UNROLLED(i, vectors) estimates[i] = npu_fma(npu_to_reals(y[i]), e->rhs, e->offset);
    if (e->adder->guarded) {
        NPU_UNROLLED(i, vectors)
            distance = npu_largest_reals(estimates[i] * estimates[i], distance);
        distance =
            (npu_reals)((distance > (float)(NPU_GUARD * NPU_GUARD)) & (npu_ints)npu_splat_real(1));
    }
    NPU_UNROLLED(i, vectors) estimates[i] = npu_fma(npu_to_reals(x[i]), e->lhs, estimates[i]);
    NPU_UNROLLED(i, vectors) distance = npu_farthest_from_whole(estimates[i], distance);
    if (__builtin_expect(npu_any_above(distance, e->trusted), 0)) {
        NPU_UNROLLED(i, vectors) x[i] = npu_exact_sum(x[i], y[i], e->adder);
        return;
    }
    NPU_UNROLLED(i, vectors) x[i] = npu_nearest(estimates[i]);
}

#endif
