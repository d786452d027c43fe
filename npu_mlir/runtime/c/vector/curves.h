/* Exponentials, and the activations that are made of them, to within a few roundings. Each
 * is a long chain of steps, so it takes up to NPU_ABREAST vectors at once, and works in place. */
#ifndef NPU_VECTOR_CURVES_H
#define NPU_VECTOR_CURVES_H

#include "vector/lanes.h"

#define NPU_LOG2_E 1.44269504f

/* The powers of two end here, far above where their products would be subnormal and slow. */
enum { NPU_LEAST_POWER = -100, NPU_ABREAST = 4 };

NPU_VECTOR npu_reals npu_magnitudes(npu_reals x) {
    return (npu_reals)((npu_ints)x & INT32_MAX);
}

/* The highest of the six coefficients comes first. */
NPU_VECTOR void npu_quintics(npu_reals y[], const npu_reals x[], int count,
                             const float coefficients[6], float factor) {
    NPU_UNROLLED(i, count) y[i] = npu_splat_real(coefficients[0] * factor);
    NPU_UNROLLED(k, 5)
        NPU_UNROLLED(i, count) {
            y[i] = npu_fma(y[i], x[i], npu_splat_real(coefficients[k + 1] * factor));
            NPU_OPAQUE(y[i]); /* or GCC finishes one chain before it starts the next */
        }
}

/* 2^x for x from NPU_LEAST_POWER, where it is zero, to 100. The fit is good to 8e-8. */
NPU_VECTOR void npu_bounded_exp2(npu_reals x[], int count) {
    static const float fit[] = {0.00132764947f, 0.00967554931f, 0.0555071328f,
                                0.240221196f,   0.693146967f,   1.00000007f};
    const float shifter = 12582912.0f - NPU_LEAST_POWER, rest = 1 << (127 + NPU_LEAST_POWER);
    npu_reals shifted[NPU_ABREAST], fractions[NPU_ABREAST];
    NPU_UNROLLED(i, count) {
        shifted[i] = x[i] + shifter; /* its low bits are the exponent's */
        NPU_OPAQUE(shifted[i]);
    }
    NPU_UNROLLED(i, count) fractions[i] = x[i] - (shifted[i] - shifter);
    npu_quintics(x, fractions, count, fit, rest);
    NPU_UNROLLED(i, count) x[i] *= (npu_reals)((npu_words)shifted[i] << 23);
}

/* For x up to 100. */
NPU_VECTOR void npu_exp2(npu_reals x[], int count) {
    NPU_UNROLLED(i, count) x[i] = npu_largest_reals(npu_splat_real(NPU_LEAST_POWER), x[i]);
    npu_bounded_exp2(x, count);
}

/* ReLU, less the size times the normal distribution's tail. With a fit of that tail's logarithm,
 * the result is good to 7e-7. */
NPU_VECTOR void npu_gelu(npu_reals x[], int count) {
    static const float fit[] = {-0.000500264867f, 0.00728241557f, -0.0523433332f,
                                -0.45941398f,     -1.15105209f,   -1.00000185f};
    npu_reals sizes[NPU_ABREAST], tails[NPU_ABREAST];
    NPU_UNROLLED(i, count) sizes[i] = npu_least_reals(npu_magnitudes(x[i]), npu_splat_real(10));
    npu_quintics(tails, sizes, count, fit, 1);
    npu_bounded_exp2(tails, count);
    NPU_UNROLLED(i, count)
        x[i] = npu_fma(-sizes[i], tails[i], npu_largest_reals(npu_splat_real(0), x[i]));
}

/* x times the sigmoid of x * (slope + bend * x * x): swish, or the GELU that is spelled with tanh.
 */
NPU_VECTOR void npu_times_sigmoid(npu_reals x[], int count, float slope, float bend) {
    npu_reals powers[NPU_ABREAST];
    NPU_UNROLLED(i, count) {
        npu_reals factor = npu_splat_real(slope * -NPU_LOG2_E);
        if (bend != 0) factor = npu_fma(x[i] * x[i], npu_splat_real(bend * -NPU_LOG2_E), factor);
        powers[i] = npu_least_reals(npu_splat_real(100), x[i] * factor);
    }
    npu_exp2(powers, count);
    /* The powers stop growing, so the value must stop falling. */
    NPU_UNROLLED(i, count)
        x[i] = npu_largest_reals(npu_splat_real(-100), x[i]) / (1.0f + powers[i]);
}

NPU_VECTOR float npu_square_root(float x) {
#ifdef NPU_ON_X86
    return _mm_cvtss_f32(_mm_sqrt_ss(_mm_set_ss(x)));
#else
    return vget_lane_f32(vsqrt_f32(vdup_n_f32(x)), 0);
#endif
}

#endif
