/* A vector's lanes as doubles, which take two registers. */
#ifndef NPU_VECTOR_DOUBLES_H
#define NPU_VECTOR_DOUBLES_H

#include "vector/lanes.h"

typedef double npu_half_doubles __attribute__((vector_size(NPU_VECTOR_BYTES)));
typedef int32_t npu_half_ints __attribute__((vector_size(NPU_VECTOR_BYTES / 2)));
typedef float npu_half_reals __attribute__((vector_size(NPU_VECTOR_BYTES / 2)));

typedef struct {
    npu_half_doubles halves[2];
} npu_doubles;

typedef union {
    npu_ints whole;
    npu_half_ints ints[2];
    npu_half_reals reals[2];
} npu_halves;

/* total + x * factor, where x holds integers or else the bits of floats. */
NPU_VECTOR npu_doubles npu_accumulate(npu_doubles total, npu_ints x, int real, double factor) {
    const npu_halves from = {x};
    NPU_UNROLLED(i, 2)
        total.halves[i] +=
            factor * (real ? __builtin_convertvector(from.reals[i], npu_half_doubles)
                           : __builtin_convertvector(from.ints[i], npu_half_doubles));
    return total;
}

NPU_VECTOR npu_doubles npu_splat_double(double x) {
    const npu_doubles all = {{x - (npu_half_doubles){0}, x - (npu_half_doubles){0}}};
    return all;
}

/* x * factor, toward zero. */
NPU_VECTOR npu_ints npu_truncated(npu_doubles x, double factor) {
    npu_halves to;
    NPU_UNROLLED(i, 2) to.ints[i] = __builtin_convertvector(x.halves[i] * factor, npu_half_ints);
    return to.whole;
}

NPU_VECTOR npu_reals npu_divided(npu_doubles x, double divisor) {
    npu_halves to;
    NPU_UNROLLED(i, 2) to.reals[i] = __builtin_convertvector(x.halves[i] / divisor, npu_half_reals);
    return (npu_reals)to.whole;
}

/* npu_divide of x * unit. With the half added, no quotient is near enough to an integer for a
 * double to err. */
NPU_VECTOR npu_ints npu_divide_all(npu_ints x, int32_t unit, int32_t divisor) {
    const npu_ints negative = x < 0;
    const npu_doubles dividend =
        npu_accumulate(npu_splat_double(divisor / 2 + 0.5), (x ^ negative) - negative, 0, unit);
    return (npu_truncated(dividend, 1.0 / divisor) ^ negative) - negative;
}

#endif
