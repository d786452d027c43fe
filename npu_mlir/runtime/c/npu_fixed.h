/* Fixed-point arithmetic, bit for bit as in numerics/fixed_point.py. */
#ifndef NPU_FIXED_H
#define NPU_FIXED_H

#include "npu_kernel.h"

/* The real number multiplier * 2^(shift - 31). */
typedef struct {
    int32_t multiplier, shift;
} npu_factor;

/* How two integers are brought to one scale, and their sum to that of the result. */
typedef struct {
    int32_t left_shift;
    npu_factor lhs, rhs, output;
} npu_alignment;

/* A factor with no multiplier stands for one. */
NPU_INLINE int npu_changes_scale(npu_factor factor) {
    return factor.multiplier && (factor.multiplier != 1 << 30 || factor.shift != 1);
}

/* a * b / 2^31, ties upward. */
NPU_INLINE int32_t npu_high_product(int32_t a, int32_t b) {
    return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* x / 2^bits, ties away from zero. */
NPU_INLINE int64_t npu_shift_right(int64_t x, int32_t bits) {
    return bits ? (x + ((int64_t)1 << (bits - 1)) - (x < 0)) >> bits : x;
}

/* x / divisor, ties away from zero, for a positive divisor. */
NPU_INLINE int64_t npu_divide(int64_t x, int64_t divisor) {
    return (x + (x < 0 ? -(divisor / 2) : divisor / 2)) / divisor;
}

/* TFLite Micro's rescale, which rounds twice. */
NPU_INLINE int32_t npu_rescale(int32_t x, npu_factor factor) {
    if (factor.shift > 0) {
        x = npu_clamp(x * ((int64_t)1 << factor.shift), INT32_MIN, INT32_MAX);
        return npu_high_product(x, factor.multiplier);
    }
    return (int32_t)npu_shift_right(npu_high_product(x, factor.multiplier), -factor.shift);
}

/* Its rescale for sums of int16 values, which rounds once, with 15 bits of the multiplier. */
NPU_INLINE int64_t npu_rescale_wide(int64_t x, npu_factor factor) {
    int32_t multiplier = (npu_min(factor.multiplier, 0x7FFF0000) + (1 << 15)) >> 16;
    int32_t bits = npu_max(15 - factor.shift, 1);
    return (x * multiplier + ((int64_t)1 << (bits - 1))) >> bits;
}

/* Rounds half to even, saturating far beyond any quantized type. NaN gives the least value. */
NPU_INLINE int32_t npu_round(float x) {
    const float limit = 4194304.0f, shifter = 12582912.0f;
    float shifted = (x > -limit ? x < limit ? x : limit : -limit) + shifter;
    return (int32_t)shifted - (int32_t)shifter;
}

NPU_INLINE int32_t npu_align(int32_t x, int32_t left_shift, npu_factor factor) {
    return npu_rescale(x * (1 << left_shift), factor);
}

#ifdef NPU_CHECKS
static int is_factor(npu_factor factor) {
    return within(factor.shift, -48, 32);
}

static int is_alignment(const npu_alignment *a) {
    return within(a->left_shift, 0, 30) && is_factor(a->lhs) && is_factor(a->rhs) &&
           is_factor(a->output);
}
#endif

#endif
