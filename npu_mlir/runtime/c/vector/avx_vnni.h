/* AVX2 with the dot products of AVX-VNNI. */
#ifndef NPU_AVX_VNNI_H
#define NPU_AVX_VNNI_H

#define NPU_ISA "avx_vnni"
#define NPU_HAS_ISA npu_has_avx_vnni
#define NPU_HAS_BYTE_DOT 1

#include "vector/avx2.h"

/* AVX-512 has the same instructions in another encoding, so its processors can test this code. */
#ifdef NPU_VNNI_AS_EVEX
#define NPU_ENCODING "%{evex%} "
#else
#define NPU_ENCODING "%{vex%} "
#endif

/* As intrinsics, these make GCC copy every sum to another register and back. */
NPU_VECTOR npu_ints npu_dot_bytes(npu_ints sums, npu_ints unsigned_bytes, npu_ints signed_bytes) {
    __asm__(NPU_ENCODING "vpdpbusd %2, %1, %0"
            : "+x"(sums)
            : "x"(unsigned_bytes), NPU_OR_MEMORY("x")(signed_bytes));
    return sums;
}

NPU_VECTOR npu_ints npu_dot_pairs(npu_ints sums, npu_ints a, npu_ints b) {
    __asm__(NPU_ENCODING "vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), NPU_OR_MEMORY("x")(b));
    return sums;
}

#endif
