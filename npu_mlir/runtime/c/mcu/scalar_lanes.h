/* Vectors of one lane. An element has `size` bytes in memory, and `n` lanes count. */
#ifndef NPU_SCALAR_LANES_H
#define NPU_SCALAR_LANES_H

#include "mcu/traits.h"

typedef int32_t npu_ints;
enum { NPU_LANES = 1 };

#define npu_vsplat(x) (x)
#define npu_vadd(a, b) ((int32_t)((uint32_t)(a) + (uint32_t)(b)))
#define npu_vsub(a, b) ((int32_t)((uint32_t)(a) - (uint32_t)(b)))
#define npu_vmul(a, b) ((a) * (b))
#define npu_vmla(sum, a, b) ((sum) + (a) * (b))
#define npu_vand(a, b) ((a) & (b))
#define npu_vmin npu_min
#define npu_vmax npu_max
#define npu_vshl(x, bits) ((int32_t)((uint32_t)(x) << (bits)))
#define npu_vshr(x, bits) ((x) >> (bits))
#define npu_vsum(x, n) ((void)(n), x)
#define npu_vlargest(x, n) ((void)(n), x)
#define npu_vload(at, size, n) ((void)(n), npu_int_at(at, size, 0))
#define npu_vgather(table, size, index, n) ((void)(n), npu_int_at(table, size, index))

NPU_TEMPLATE void npu_vstore(void *at, int32_t size, npu_ints x, int32_t n) {
    (void)n;
    if (size == 1) *(int8_t *)at = (int8_t)x;
    if (size == 2) *(npu_i16 *)at = (int16_t)x;
    if (size == 4) *(npu_i32 *)at = x;
}

#ifdef __GNUC__
#define npu_vcopy(to, from, bytes) __builtin_memcpy(to, from, (size_t)(bytes))
#define npu_vfill(to, byte, bytes) __builtin_memset(to, byte, (size_t)(bytes))
#else
#define npu_vcopy(to, from, bytes) npu_copy_bytes(to, from, (size_t)(bytes))
NPU_INLINE void npu_vfill(int8_t *to, int32_t byte, int32_t bytes) {
    while (bytes-- > 0) *to++ = (int8_t)byte;
}
#endif

#if defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__)
/* npu_high_product. A multiplier with its top bit set doubles to a negative number. */
NPU_TEMPLATE int32_t npu_vhigh(int32_t x, int32_t multiplier, int is_normal) {
    const int32_t doubled = npu_vshl(multiplier, 1), lost = is_normal ? x : x & doubled >> 31;
    __asm__("smmlar %0, %1, %2, %3" : "=r"(x) : "r"(x), "r"(doubled), "r"(lost));
    return x;
}
#elif defined(__ARM_ARCH_ISA_THUMB) && __ARM_ARCH_ISA_THUMB == 1
/* From halves, since a product of 64 bits would call the library. */
NPU_TEMPLATE int32_t npu_vhigh(int32_t x, int32_t multiplier, int is_normal) {
    const uint32_t low = (uint16_t)x, fine = (uint16_t)multiplier;
    const int32_t coarse = multiplier >> 16, cross = (x >> 16) * (int32_t)fine;
    const uint32_t rest = low * coarse + (low * fine >> 16) + (1 << 14) + (cross & 0x7FFF);
    (void)is_normal;
    return npu_vadd((x >> 16) * coarse * 2, (cross >> 15) + (rest >> 15));
}
#else
#define npu_vhigh(x, multiplier, is_normal) npu_high_product(x, multiplier)
#endif

/* npu_rescale, with no shift of 64 bits. */
NPU_TEMPLATE npu_ints npu_vrescale_by(npu_ints x, npu_factor factor) {
    if (factor.shift > 0) {
        const int32_t raised = npu_vshl(x, factor.shift);
        x = raised >> factor.shift == x ? raised : (x >> 31) ^ INT32_MAX;
    }
    x = npu_vhigh(x, factor.multiplier, 0);
    return factor.shift >= 0 ? x : (((x + (x >> 31)) >> ~factor.shift) + 1) >> 1;
}

NPU_OUTLINED int32_t npu_rescale_steeply(int32_t x, int32_t multiplier, int32_t shift) {
    const npu_factor factor = {multiplier, shift};
    return npu_min(npu_max(npu_vrescale_by(x, factor), -(1 << 30)), 1 << 30);
}

/* A layer's sums in steps of its output, plus `zero`. Beyond 16 bits, only the sign is exact. */
NPU_TEMPLATE npu_ints npu_vrescale(npu_ints x, npu_ints multiplier, npu_ints shift, int32_t zero,
                                   int32_t traits) {
    const int is_steep = traits & NPU_STEEP && shift > -2;
    if (traits & NPU_WIDE_INPUT) {
        const npu_factor factor = {multiplier, shift};
        if (is_steep) return npu_clamp(npu_rescale_wide(x, factor) + zero, INT32_MIN, INT32_MAX);
        x = (int32_t)((int64_t)x * multiplier >> 32) >> (-2 - shift);
    } else {
        if (is_steep) return npu_rescale_steeply(x, multiplier, shift) + zero;
        x = npu_vhigh(x, multiplier, 1);
        x = (traits & NPU_RECTIFIED ? x : x + (x >> 31)) >> ~shift;
    }
    return (x + 2 * zero + 1) >> 1;
}

#endif
