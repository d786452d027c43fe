/* IEEE float16 as a storage type, on machines that know nothing of it. */
#ifndef NPU_HALF_H
#define NPU_HALF_H

#include "npu_kernel.h"

typedef uint16_t npu_f16 NPU_ALIASES;

typedef union {
    float real;
    uint32_t bits;
} npu_float_bits;

/* Masks stand in for branches, so that a loop over these vectorizes. */
NPU_INLINE float npu_from_half(uint16_t half) {
    const uint32_t magnitude = half & 0x7FFFu, rebias = (127u - 15) << 23;
    const uint32_t is_subnormal = -(uint32_t)(magnitude < 0x400);
    const uint32_t is_special = -(uint32_t)(magnitude >= 0x7C00);
    const uint32_t normal = (magnitude << 13) + rebias + (rebias & is_special);
    npu_float_bits x = {(float)(int32_t)magnitude * (1.0f / 16777216)};
    x.bits = (x.bits & is_subnormal) | (normal & ~is_subnormal) | (half & 0x8000u) << 16;
    return x.real;
}

/* Rounds to the nearest, ties to even. Whatever is too large becomes infinite. */
NPU_INLINE uint16_t npu_to_half(float real) {
    npu_float_bits x = {real};
    const uint32_t sign = x.bits >> 16 & 0x8000, magnitude = x.bits &= 0x7FFFFFFF;
    if (magnitude >= (127u + 16) << 23)
        return (uint16_t)(sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00));
    if (magnitude < (127u - 14) << 23) {
        x.real += 0.5f; /* floats near a half are as far apart as subnormal float16s */
        return (uint16_t)(sign | (x.bits & 0x7FF));
    }
    const uint32_t rounded = magnitude + 0xFFF + (magnitude >> 13 & 1);
    return (uint16_t)(sign | (rounded - ((127u - 15) << 23)) >> 13);
}

#endif
