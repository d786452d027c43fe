/* The elementwise functions of two floats. */
#ifndef NPU_BINARY_REAL_H
#define NPU_BINARY_REAL_H

#include "kernels/binary.h"
#include "npu_math.h"

/* The remainder with the divisor's sign. In doubles, taking off the whole multiples is exact. */
NPU_INLINE float npu_floor_mod(float x, float y) {
    const double multiples = npu_floor(x / y); /* zero when y is infinite */
    const double rest = multiples == 0 ? x : x - multiples * y;
    return (float)(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest);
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
        NPU_COMBINE(NPU_FLOOR_DIV, float, npu_rint((x - npu_floor_mod(x, y)) / y))
        NPU_COMBINE(NPU_FLOOR_MOD, float, npu_floor_mod(x, y))
        NPU_COMBINE(NPU_LOGICAL_AND, float, x != 0 && y != 0)
        NPU_COMBINE(NPU_LOGICAL_OR, float, x != 0 || y != 0)
        NPU_COMPARISONS(float)
    }
}

#endif
