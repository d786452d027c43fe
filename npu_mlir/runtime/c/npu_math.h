/* The float functions that models need, so that emitted C links with no maths library. */
#ifndef NPU_MATH_H
#define NPU_MATH_H

#include "npu_kernel.h"

#define NPU_NAN (NPU_INFINITY - NPU_INFINITY)

typedef union {
    float real;
    int32_t bits;
} npu_word;

NPU_INLINE float npu_abs(float x) {
    npu_word word = {x};
    word.bits &= INT32_MAX;
    return word.real;
}

NPU_INLINE float npu_power_of_two(int32_t exponent) {
    npu_word word;
    word.bits = (exponent + 127) << 23;
    return word.real;
}

/* Half to even. Floats from 2^23 up are whole already. */
NPU_INLINE float npu_rint(float x) {
    const float shifter = x < 0 ? -8388608.0f : 8388608.0f;
    float shifted = x + shifter;
    return npu_abs(x) < 8388608.0f ? shifted - shifter : x;
}

NPU_INLINE float npu_floor(float x) {
    float nearest = npu_rint(x);
    return nearest > x ? nearest - 1 : nearest;
}

/* e^x - 1 for |x| up to ln(2) / 2, by its Taylor series. */
NPU_INLINE float npu_expm1_small(float x) {
    float tail = 1 / 120.0f + x * (1 / 720.0f + x * (1 / 5040.0f));
    return x + x * x * (0.5f + x * (1 / 6.0f + x * (1 / 24.0f + x * tail)));
}

NPU_INLINE float npu_exp(float x) {
    float bounded = x > -104.0f ? x < 89.0f ? x : 89.0f : -104.0f;
    int32_t twos = (int32_t)(bounded * 1.44269504f + 200.5f) - 200;
    float rest = bounded - (float)twos * 0.693359375f + (float)twos * 2.12194440e-4f;
    float power = (1 + npu_expm1_small(rest)) * npu_power_of_two(twos / 2);
    return x == x ? power * npu_power_of_two(twos - twos / 2) : x;
}

NPU_INLINE float npu_expm1(float x) {
    return npu_abs(x) < 0.34f ? npu_expm1_small(x) : npu_exp(x) - 1;
}

/* Splits a positive, finite x into a mantissa in [sqrt(1/2), sqrt(2)) and a power of two. */
NPU_INLINE float npu_mantissa(float x, int32_t *exponent) {
    const int tiny = x < 1e-30f;
    npu_word word = {tiny ? x * 18446744073709551616.0f : x};
    int32_t twos = (word.bits - 0x3F3504F3) >> 23;
    word.bits -= twos * (1 << 23);
    *exponent = twos - (tiny ? 64 : 0);
    return word.real;
}

/* log((1 + s) / (1 - s)) for small s. */
NPU_INLINE float npu_log_ratio(float s) {
    float q = s * s;
    return 2 * s + 2 * s * q * (1 / 3.0f + q * (1 / 5.0f + q * (1 / 7.0f + q * (1 / 9.0f))));
}

NPU_INLINE float npu_log(float x) {
    if (!(x > 0 && x < NPU_INFINITY)) return x == 0 ? -NPU_INFINITY : x > 0 ? x : NPU_NAN;
    int32_t exponent;
    float mantissa = npu_mantissa(x, &exponent);
    return (float)exponent * 0.693147181f + npu_log_ratio((mantissa - 1) / (mantissa + 1));
}

NPU_INLINE float npu_log1p(float x) {
    return x > -0.29f && x < 0.4f ? npu_log_ratio(x / (2 + x)) : npu_log(1 + x);
}

NPU_INLINE float npu_sqrt(float x) {
    if (!(x > 0 && x < NPU_INFINITY)) return x < 0 ? NPU_NAN : x;
    int32_t exponent;
    float mantissa = npu_mantissa(x, &exponent);
    if (exponent & 1) mantissa *= 2;
    float root = 0.5f * (1 + mantissa);
    for (int step = 0; step < 3; step++) root = 0.5f * (root + mantissa / root);
    return root * npu_power_of_two(exponent >> 1);
}

NPU_INLINE float npu_pow(float x, float y) {
    if (y == 0 || x == 1 || (x == -1 && npu_abs(y) == NPU_INFINITY)) return 1;
    const int whole = npu_rint(y) == y;
    if (whole && npu_abs(y) <= 64) {
        float power = 1;
        for (int32_t n = (int32_t)npu_abs(y); n; n >>= 1, x *= x)
            if (n & 1) power *= x;
        return y < 0 ? 1 / power : power;
    }
    float power = npu_exp(y * npu_log(whole ? npu_abs(x) : x));
    return x < 0 && whole && npu_rint(y / 2) != y / 2 ? -power : power;
}

NPU_INLINE float npu_sigmoid(float x) {
    return 1 / (1 + npu_exp(-x));
}

NPU_INLINE float npu_tanh(float x) {
    float less_one = npu_expm1(-2 * npu_abs(x)), magnitude = -less_one / (less_one + 2);
    return x < 0 ? -magnitude : magnitude;
}

NPU_INLINE float npu_softplus(float x) {
    float small = npu_exp(-npu_abs(x));
    return (x > 0 ? x : 0) +
           (small < 0.4f ? npu_log_ratio(small / (2 + small)) : npu_log(1 + small));
}

/* Abramowitz and Stegun's 7.1.26, with a Taylor series where that loses relative accuracy. */
NPU_INLINE float npu_erf(float x) {
    float z = npu_abs(x), q = z * z, t = 1 / (1 + 0.3275911f * z);
    float tail = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
    tail = t * (0.254829592f + t * (-0.284496736f + t * tail));
    float series = 1 / 10.0f + q * (-1 / 42.0f + q * (1 / 216.0f - q * (1 / 1320.0f)));
    series = 1.12837917f * z * (1 + q * (-1 / 3.0f + q * series));
    float magnitude = z < 0.5f ? series : 1 - tail * npu_exp(-q);
    return x < 0 ? -magnitude : magnitude;
}

/* The polynomial is a fit of log(erfc(z) / t) + z^2, good to 3e-7 until erfc underflows. */
NPU_INLINE float npu_erfc(float x) {
    float z = npu_abs(x), t = 1 / (1 + 0.5f * z);
    float fit = 0.814680089f +
                t * (-1.72686659f + t * (1.42683933f + t * (-0.531821951f + t * 0.0738377166f)));
    fit = -1.26522305f + t * (0.993522439f + t * (0.435265362f + t * (-0.220233533f + t * fit)));
    float tail = t * npu_exp(fit - z * z);
    return x < 0 ? 2 - tail : tail;
}

/* x / pi for a finite x, less some even number. A float from 2^23 up is a whole number times a
 * power of two, so only 64 of the bits of 1 / (2 pi) matter to it. */
NPU_INLINE double npu_half_turns(float x) {
    static const uint64_t bits[] = {0x28BE60DB9391054A, 0x7F09D5F47D4D3770, 0x36D8A5664F10E410};
    const npu_word word = {x};
    const int32_t twos = (word.bits >> 23 & 255) - 150, skipped = twos & 63;
    if (twos < 0) return x * 0.3183098861837907;
    const uint64_t window = bits[twos / 64] << skipped | bits[twos / 64 + 1] >> 1 >> (63 - skipped);
    const uint64_t turns = window * (uint32_t)((word.bits & 0x7FFFFF) | 0x800000);
    return (double)turns / (x < 0 ? -9223372036854775808.0 : 9223372036854775808.0);
}

/* sin(x + quarters * pi / 2). Only a double holds the angle well enough to take whole turns off. */
NPU_INLINE float npu_sine(float x, int quarters) {
    if (!(npu_abs(x) < NPU_INFINITY)) return NPU_NAN;
    double halves = npu_half_turns(x) + quarters * 0.5;
    int32_t whole = (int32_t)(halves + (halves < 0 ? -0.5 : 0.5));
    float angle = (float)((halves - (double)whole) * 3.141592653589793), sine = 1;
    for (int n = 12; n > 0; n -= 2) sine = 1 - sine * angle * angle / (float)(n * (n + 1));
    return whole & 1 ? -sine * angle : sine * angle;
}

/* To the nearest, ties to even. */
NPU_INLINE float npu_round_to_bfloat16(float x) {
    npu_word word = {x};
    const uint32_t bits = (uint32_t)word.bits;
    word.bits = (int32_t)((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000u);
    return x == x ? word.real : x;
}

#endif
