/* The elementwise functions of two floats. */
#ifndef NPU_BINARY_REAL_H
#define NPU_BINARY_REAL_H

#include "kernels/binary.h"
#include "npu_math.h"

/* The remainder with the divisor's sign. Each step of the long division is exact. */
NPU_INLINE float npu_floor_mod(float x, float y) {
    const float divisor = npu_abs(y);
    float rest = npu_abs(x), step = divisor;
    if (!(rest < NPU_INFINITY && divisor > 0)) return NPU_NAN;
    while (2 * step <= rest) step *= 2;
    for (; rest >= divisor; step /= 2)
        if (rest >= step) rest -= step;
    if (x < 0) rest = -rest;
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/* In doubles, as in TFLite, so that a quotient just under a whole number stays under it. */
NPU_INLINE float npu_floor_div(float x, float y) {
    const double quotient = (double)x / y;
    if (!(quotient > -1e18 && quotient < 1e18)) return (float)quotient;
    const int64_t whole = (int64_t)quotient;
    return (float)(whole - ((double)whole > quotient));
}

NPU_INLINE void npu_combine_reals(float *restrict results, const npu_f32 *restrict a,
                                  const npu_f32 *restrict b, int32_t count, int32_t function) {
    switch (function) {
        NPU_COMBINE(NPU_ADD, float, x + y)
        NPU_COMBINE(NPU_SUB, float, x - y)
        NPU_COMBINE(NPU_MUL, float, x *y)
        NPU_COMBINE(NPU_DIV, float, x / y)
        NPU_COMBINE(NPU_MAX, float, x > y || x != x ? x : y)
        NPU_COMBINE(NPU_MIN, float, x < y || x != x ? x : y)
        NPU_COMBINE(NPU_SQUARED_DIFFERENCE, float, (x - y) * (x - y))
        NPU_COMBINE(NPU_PRELU, float, x < 0 ? x * y : x)
        NPU_COMBINE(NPU_POW, float, npu_pow(x, y))
        NPU_COMBINE(NPU_FLOOR_DIV, float, npu_floor_div(x, y))
        NPU_COMBINE(NPU_FLOOR_MOD, float, npu_floor_mod(x, y))
        NPU_COMBINE(NPU_LOGICAL_AND, float, x != 0 && y != 0)
        NPU_COMBINE(NPU_LOGICAL_OR, float, x != 0 || y != 0)
        NPU_COMPARISONS(float)
    }
}

#endif
