/* Asks an x86 processor for its features. Older compilers' built-in checks know too few. */
#ifndef NPU_X86_H
#define NPU_X86_H

#include "npu_kernel.h"

#ifndef NPU_ON_X86
#error "these kernels are for x86; emit the model on this machine, or for the target portable"
#endif

#include <cpuid.h>
/* GCC 12's own intrinsics draw these warnings in C++. */
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

/* A compiler that may use AVX2 and FMA uses these as well. */
#define NPU_AVX_FEATURES                                                                           \
    (bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_OSXSAVE | bit_AVX |         \
     bit_FMA | bit_F16C)

/* The registers that the operating system must save, as bits of XCR0. */
enum { NPU_YMM_STATE = 0x06, NPU_ZMM_STATE = 0xE6 };

/* `ebx` and `ecx` are features of CPUID's leaf 7. */
NPU_INLINE int npu_ask_cpuid(unsigned ebx, unsigned ecx, unsigned state) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (NPU_AVX_FEATURES & ~c)) return 0;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || (ebx & ~b) || (ecx & ~c)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return !(state & ~a);
}

/* A file asks one question, and only once: a virtual machine takes microseconds to answer. */
NPU_INLINE int npu_x86_has(unsigned ebx, unsigned ecx, unsigned state) {
    static int known = -1;
    int answer = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (answer < 0) {
        answer = npu_ask_cpuid(ebx, ecx, state);
        __atomic_store_n(&known, answer, __ATOMIC_RELAXED);
    }
    return answer;
}

#endif
