/* AVX-512 with the VNNI dot products. */
#ifndef NPU_AVX512_VNNI_H
#define NPU_AVX512_VNNI_H

#define NPU_ISA "avx512_vnni"
#define NPU_HAS_ISA npu_has_avx512_vnni
#define NPU_TARGET                                                                                 \
    NPU_IEEE __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma,bmi2")))
#define NPU_HAS_BYTE_DOT 1

#include "vector/avx512.h"

/* As intrinsics, these make GCC copy every sum to another register and back. */
NPU_VECTOR npu_ints npu_dot_bytes(npu_ints sums, npu_ints unsigned_bytes, npu_ints signed_bytes) {
    __asm__("vpdpbusd %2, %1, %0"
            : "+v"(sums)
            : "v"(unsigned_bytes), NPU_OR_MEMORY("v")(signed_bytes));
    return sums;
}

NPU_VECTOR npu_ints npu_dot_pairs(npu_ints sums, npu_ints a, npu_ints b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), NPU_OR_MEMORY("v")(b));
    return sums;
}

#endif
