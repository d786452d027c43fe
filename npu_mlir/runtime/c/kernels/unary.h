/* Float functions of one tensor, numbered as in numerics/functions.py. */
#ifndef NPU_UNARY_H
#define NPU_UNARY_H

#include "kernels/map.h"
#include "npu_math.h"

enum {
    NPU_ABS,
    NPU_NEG,
    NPU_SIGN,
    NPU_FLOOR,
    NPU_CEIL,
    NPU_ROUND,
    NPU_SQUARE,
    NPU_SQRT,
    NPU_RSQRT,
    NPU_RECIPROCAL,
    NPU_EXP,
    NPU_LOG,
    NPU_SIN,
    NPU_COS,
    NPU_ERF,
    NPU_SIGMOID,
    NPU_TANH,
    NPU_SOFTPLUS,
    NPU_SOFTSIGN,
    NPU_LEAKY_RELU,
    NPU_ELU,
    NPU_HARD_SWISH,
    NPU_SWISH,
    NPU_GELU,
    NPU_GELU_TANH,
    NPU_LOGICAL_NOT,
    NPU_LOG1P,
    NPU_EXPM1,
    NPU_ERFC,
    NPU_ROUND_TO_HALF,
    NPU_ROUND_TO_BFLOAT16,
    NPU_BIT_LENGTH, /* this and the next take only integers */
    NPU_WHOLE_ROOT
};

#define NPU_APPLY(function, expression)                                                            \
    case function:                                                                                 \
        for (int32_t i = 0; i < count; i++) {                                                      \
            const float x = values[i];                                                             \
            results[i] = (expression);                                                             \
        }                                                                                          \
        break;

NPU_INLINE void npu_apply(float *restrict results, const npu_f32 *restrict values, int32_t count,
                          int32_t function, float alpha) {
    switch (function) {
        NPU_APPLY(NPU_ABS, npu_abs(x))
        NPU_APPLY(NPU_NEG, -x)
        NPU_APPLY(NPU_SIGN, x > 0 ? 1 : x < 0 ? -1 : x)
        NPU_APPLY(NPU_FLOOR, npu_floor(x))
        NPU_APPLY(NPU_CEIL, -npu_floor(-x))
        NPU_APPLY(NPU_ROUND, npu_rint(x))
        NPU_APPLY(NPU_SQUARE, x * x)
        NPU_APPLY(NPU_SQRT, npu_sqrt(x))
        NPU_APPLY(NPU_RSQRT, 1 / npu_sqrt(x))
        NPU_APPLY(NPU_RECIPROCAL, 1 / x)
        NPU_APPLY(NPU_EXP, npu_exp(x))
        NPU_APPLY(NPU_LOG, npu_log(x))
        NPU_APPLY(NPU_SIN, npu_sine(x, 0))
        NPU_APPLY(NPU_COS, npu_sine(x, 1))
        NPU_APPLY(NPU_ERF, npu_erf(x))
        NPU_APPLY(NPU_SIGMOID, npu_sigmoid(x))
        NPU_APPLY(NPU_TANH, npu_tanh(x))
        NPU_APPLY(NPU_SOFTPLUS, npu_softplus(x))
        NPU_APPLY(NPU_SOFTSIGN, x / (1 + npu_abs(x)))
        NPU_APPLY(NPU_LEAKY_RELU, x < 0 ? x * alpha : x)
        NPU_APPLY(NPU_ELU, x < 0 ? npu_expm1(x) * alpha : x)
        NPU_APPLY(NPU_HARD_SWISH, x * (x < -3 ? 0 : x > 3 ? 6 : x + 3) / 6)
        NPU_APPLY(NPU_SWISH, x * npu_sigmoid(x))
        NPU_APPLY(NPU_GELU, x * 0.5f * (1 + npu_erf(x * 0.707106781f)))
        NPU_APPLY(NPU_GELU_TANH, x * npu_sigmoid(1.59576912f * (x + 0.044715f * x * x * x)))
        NPU_APPLY(NPU_LOGICAL_NOT, x == 0)
        NPU_APPLY(NPU_LOG1P, npu_log1p(x))
        NPU_APPLY(NPU_EXPM1, npu_expm1(x))
        NPU_APPLY(NPU_ERFC, npu_erfc(x))
        NPU_APPLY(NPU_ROUND_TO_HALF, npu_from_half(npu_to_half(x)))
        NPU_APPLY(NPU_ROUND_TO_BFLOAT16, npu_round_to_bfloat16(x))
    }
}

#endif
