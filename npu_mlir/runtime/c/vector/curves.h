/* Exponentials, and the activations that are made of them, to within a few roundings. */
#ifndef NPU_VECTOR_CURVES_H
#define NPU_VECTOR_CURVES_H

#include "vector/lanes.h"

#define NPU_LOG2_E 1.44269504f

/* The powers of two end here, far above where their products would be subnormal and slow. */
enum { NPU_LEAST_POWER = -100 };

NPU_VECTOR npu_reals npu_magnitudes(npu_reals x) {
    return (npu_reals)((npu_ints)x & INT32_MAX);
}

/* The highest of the six coefficients comes first. */
NPU_VECTOR npu_reals npu_quintic(npu_reals x, const float coefficients[6], float factor) {
    npu_reals sum = npu_splat_real(coefficients[0] * factor);
    NPU_UNROLLED(i, 5) sum = npu_fma(sum, x, npu_splat_real(coefficients[i + 1] * factor));
    return sum;
}

/* 2^x for x from NPU_LEAST_POWER, where it is zero, to 100. The fit is good to 8e-8. */
NPU_VECTOR npu_reals npu_bounded_exp2(npu_reals x) {
    static const float fit[] = {0.00132764947f, 0.00967554931f, 0.0555071328f,
                                0.240221196f,   0.693146967f,   1.00000007f};
    const float shifter = 12582912.0f - NPU_LEAST_POWER, rest = 1 << (127 + NPU_LEAST_POWER);
    npu_reals shifted = x + shifter; /* its low bits are the exponent's */
    NPU_OPAQUE(shifted);
    return npu_quintic(x - (shifted - shifter), fit, rest) * (npu_reals)((npu_words)shifted << 23);
}

/* For x up to 100. */
NPU_VECTOR npu_reals npu_exp2(npu_reals x) {
    return npu_bounded_exp2(npu_largest_reals(npu_splat_real(NPU_LEAST_POWER), x));
}

/* ReLU, less the size times the normal distribution's tail. A fit of its logarithm is good to 7e-7
 * of the result. */
NPU_VECTOR npu_reals npu_gelu(npu_reals x) {
    static const float fit[] = {-0.000500264867f, 0.00728241557f, -0.0523433332f,
                                -0.45941398f,     -1.15105209f,   -1.00000185f};
    const npu_reals size = npu_least_reals(npu_magnitudes(x), npu_splat_real(10));
    return npu_fma(-size, npu_bounded_exp2(npu_quintic(size, fit, 1)),
                   npu_largest_reals(npu_splat_real(0), x));
}

NPU_VECTOR npu_reals npu_times_sigmoid(npu_reals x, npu_reals of) {
    return x / (1.0f + npu_exp2(npu_least_reals(npu_splat_real(100), of * -NPU_LOG2_E)));
}

NPU_VECTOR npu_reals npu_gelu_tanh(npu_reals x) {
    const npu_reals slope = npu_splat_real(1.59576912f);
    return npu_times_sigmoid(x, x * npu_fma(x * x, slope * 0.044715f, slope));
}

NPU_VECTOR float npu_square_root(float x) {
#ifdef NPU_ON_X86
    return _mm_cvtss_f32(_mm_sqrt_ss(_mm_set_ss(x)));
#else
    return vget_lane_f32(vsqrt_f32(vdup_n_f32(x)), 0);
#endif
}

#endif
