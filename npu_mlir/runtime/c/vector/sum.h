/* The sum of two quantized values. It takes three rescales, but an estimate from two dot products
 * rounds to the same integer unless it falls next to a tie, so they are rarely needed. */
#ifndef NPU_VECTOR_SUM_H
#define NPU_VECTOR_SUM_H

#include "vector/rescale.h"

/* The values that an operand can store. */
typedef struct {
    int32_t low, high, zero_point;
} npu_domain;

enum { NPU_MOST_FRACTION_BITS = 24, NPU_FINE_BITS = 15 };

/* Operands and result are stored values, with their zero points. For the estimate, both operands
 * are shifted to fill the halves of a word. It is a fixed-point number, raised by its own doubt. */
typedef struct {
    int32_t lhs_shift, rhs_shift;
    uint32_t coarse, fine; /* the two factors, and their next NPU_FINE_BITS */
    int32_t offset, fraction_bits;
    int32_t sure; /* the estimate holds if it has any of these bits */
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
    return d.low >= INT16_MIN && d.high <= INT16_MAX &&
           npu_max(d.zero_point - d.low, d.high - d.zero_point + 1) <= 1 << (30 - left_shift);
}

NPU_INLINE int npu_can_sum(const npu_alignment *a, npu_domain lhs, npu_domain rhs) {
    return npu_can_align(lhs, a->left_shift, a->lhs) && npu_can_align(rhs, a->left_shift, a->rhs) &&
           npu_can_scale(a->output);
}

NPU_INLINE int32_t npu_spare_bits(npu_domain d) {
    int32_t bits = 0;
    while (bits < 8 && npu_max(~d.low, d.high) <= INT16_MAX >> (bits + 1)) bits++;
    return bits;
}

NPU_INLINE double npu_magnitude(double x) {
    return x < 0 ? -x : x;
}

NPU_INLINE int32_t npu_nearest_whole(double x) {
    return (int32_t)(x < 0 ? x - 0.5 : x + 0.5);
}

NPU_INLINE void npu_put_factor(npu_adder *adder, int half, double factor) {
    const int32_t coarse = npu_nearest_whole(factor);
    const int32_t fine = npu_nearest_whole((factor - coarse) * (1 << NPU_FINE_BITS));
    adder->coarse |= ((uint32_t)coarse & 0xFFFF) << 16 * half;
    adder->fine |= ((uint32_t)fine & 0xFFFF) << 16 * half;
}

NPU_INLINE npu_adder npu_adder_of(const npu_alignment *a, npu_domain x, npu_domain y,
                                  npu_domain result, int subtracts) {
    npu_adder adder = {.lhs_shift = npu_spare_bits(x),
                       .rhs_shift = npu_spare_bits(y),
                       .lhs_zero = x.zero_point,
                       .rhs_zero = y.zero_point,
                       .output_zero = result.zero_point,
                       .subtracts = subtracts,
                       .alignment = *a};
    const double output = npu_factor_value(a->output), whole = output * (1 << a->left_shift);
    double lhs = whole * npu_factor_value(a->lhs);
    double rhs = whole * npu_factor_value(a->rhs) * (subtracts ? -1 : 1);
    const double offset = result.zero_point - lhs * x.zero_point - rhs * y.zero_point + 0.5;
    lhs /= 1 << adder.lhs_shift;
    rhs /= 1 << adder.rhs_shift;
    /* The most fraction bits with which the factors fit int16, and the estimate int32. */
    const double reach = 32768 * (lhs + npu_magnitude(rhs)) + npu_magnitude(offset) + 2;
    int32_t bits = NPU_MOST_FRACTION_BITS;
    while (bits > 0 && reach * (1 << bits) > 32767.0 * 32768) bits--;
    /* Each aligned operand is off by less than 1, and the last rescale's first rounding by half a
     * step before its shift. The estimate is off by less than 3 in its last place: a half for the
     * offset, a half for each fine factor, and one for dropping the fine bits. */
    const double first_rounding = 0.5 / (double)((int64_t)1 << npu_max(-a->output.shift, 0));
    const double one = 1 << bits, doubt = (2 * output + first_rounding) * one + 3;
    if (4 * doubt > one) return adder; /* with no `sure` bits, every sum is taken exactly */
    int32_t unsure = 1;
    while (unsure < 2 * doubt) unsure *= 2;
    npu_put_factor(&adder, 0, lhs * one);
    npu_put_factor(&adder, 1, rhs * one);
    adder.offset = npu_nearest_whole(offset * one + doubt);
    adder.fraction_bits = bits;
    adder.sure = (1 << bits) - unsure;
    return adder;
}

/* Replaces each x with its exact sum. */
NPU_OUTLINED void npu_sum_exactly(npu_ints x[], const npu_ints y[], int vectors,
                                  const npu_adder *adder) {
    const npu_alignment *a = &adder->alignment;
    const npu_scaler lhs = npu_scaler_for(a->lhs), rhs = npu_scaler_for(a->rhs);
    const npu_scaler output = npu_scaler_for(a->output);
    const int32_t unit = 1 << a->left_shift;
    for (int i = 0; i < vectors; i++) {
        const npu_ints left = npu_scale((x[i] - adder->lhs_zero) * unit, &lhs, NPU_ANY_FACTOR);
        const npu_ints right = npu_scale((y[i] - adder->rhs_zero) * unit, &rhs, NPU_ANY_FACTOR);
        const npu_ints sum =
            npu_scale(adder->subtracts ? left - right : left + right, &output, NPU_ANY_FACTOR);
        x[i] = npu_between(sum, npu_splat(-(1 << 30)), npu_splat(1 << 30)) + adder->output_zero;
    }
}

/* An adder's numbers, to be held in registers. */
typedef struct {
    npu_words lhs_shift, rhs_shift;
    npu_ints coarse, fine, offset, fraction_bits, sure;
    const npu_adder *adder;
} npu_estimator;

NPU_VECTOR npu_estimator npu_estimator_of(const npu_adder *a) {
    npu_estimator e = {(npu_words)npu_splat(a->lhs_shift),
                       (npu_words)npu_splat(a->rhs_shift + 16),
                       npu_splat((int32_t)a->coarse),
                       npu_splat((int32_t)a->fine),
                       npu_splat(a->offset),
                       npu_splat(a->fraction_bits),
                       npu_splat(a->sure),
                       a};
    return e;
}

/* Adds y to x. Several vectors at once keep the processor busy, and share one test. */
NPU_VECTOR void npu_sum(npu_ints x[], const npu_ints y[], int vectors, const npu_estimator *e) {
    npu_ints sums[NPU_TILE_VECTORS], least = e->sure;
    NPU_UNROLLED(i, vectors) {
        const npu_ints both = (npu_ints)(((npu_words)x[i] << e->lhs_shift & 0xFFFF) |
                                         (npu_words)y[i] << e->rhs_shift);
        const npu_ints rest = npu_dot_pairs(npu_splat(0), both, e->fine) >> (int)NPU_FINE_BITS;
        sums[i] = npu_dot_pairs(e->offset, both, e->coarse) + rest;
    }
    NPU_UNROLLED(i, vectors) least = npu_least(least, sums[i] & e->sure);
    NPU_UNROLLED(i, vectors) sums[i] >>= e->fraction_bits;
    if (__builtin_expect(npu_any_zero(least), 0)) {
        npu_ints left[NPU_TILE_VECTORS], right[NPU_TILE_VECTORS]; /* only these need addresses */
        NPU_UNROLLED(i, vectors) left[i] = x[i], right[i] = y[i];
        npu_sum_exactly(left, right, vectors, e->adder);
        NPU_UNROLLED(i, vectors) sums[i] = left[i];
    }
    NPU_UNROLLED(i, vectors) x[i] = sums[i];
}

#endif
