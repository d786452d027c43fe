/* NEON with the dot-product extension, whose bytes are signed on both sides. */
#ifndef NPU_NEON_DOT_H
#define NPU_NEON_DOT_H

#ifndef NPU_HAS_BYTE_MATRIX
#define NPU_ISA "neon_dot"
#define NPU_HAS_ISA npu_has_neon_dot
#define NPU_TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define NPU_HAS_BYTE_DOT 1

#include "vector/neon.h"

NPU_VECTOR npu_ints npu_dot_bytes(npu_ints sums, npu_ints a, npu_ints b) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
    return sums;
}

/* Four rows of bytes become words that hold one byte of each row. */
NPU_VECTOR void npu_interleave_bytes(npu_ints rows[4]) {
    const int8x16x2_t upper = vzipq_s8((int8x16_t)rows[0], (int8x16_t)rows[1]);
    const int8x16x2_t lower = vzipq_s8((int8x16_t)rows[2], (int8x16_t)rows[3]);
    NPU_UNROLLED(half, 2) {
        const int16x8x2_t words = vzipq_s16((int16x8_t)upper.val[half], (int16x8_t)lower.val[half]);
        rows[2 * half] = (npu_ints)words.val[0];
        rows[2 * half + 1] = (npu_ints)words.val[1];
    }
}

NPU_VECTOR void npu_interleave_in_quarters(npu_ints rows[4]) {
    npu_interleave_bytes(rows);
}

#endif
