/* NEON with the dot product, and the product of small matrices of bytes. */
#ifndef NPU_NEON_I8MM_H
#define NPU_NEON_I8MM_H

#define NPU_ISA "neon_i8mm"
#define NPU_HAS_ISA npu_has_neon_i8mm
#define NPU_TARGET __attribute__((target("arch=armv8.2-a+dotprod+i8mm")))
#define NPU_HAS_BYTE_MATRIX 1

#include "vector/neon_dot.h"

/* Two pixels of 8 bytes by two channels of 8 weights. The first pixel's sums come first. */
NPU_VECTOR npu_ints npu_multiply_matrices(npu_ints sums, npu_ints pixels, npu_ints channels) {
    __asm__("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(pixels), "w"(channels));
    return sums;
}

NPU_VECTOR npu_ints npu_load_halves(const uint8_t *low, const uint8_t *high) {
    return (npu_ints)vcombine_u8(vld1_u8(low), vld1_u8(high));
}

/* The low halves of both, or the high ones. */
NPU_VECTOR npu_ints npu_join_halves(npu_ints a, npu_ints b, int high) {
    const int64x2_t x = (int64x2_t)a, y = (int64x2_t)b;
    return (npu_ints)(high ? vzip2q_s64(x, y) : vzip1q_s64(x, y));
}

#endif
