/* Asks the processor whether it has all that a variant uses. Older compilers' built-in checks know
 * too few features. */
#ifndef NPU_FEATURES_H
#define NPU_FEATURES_H

#include "npu_kernel.h"

#if defined(__GNUC__) && defined(NPU_ON_X86)
#include <cpuid.h>

/* A compiler that may use AVX2 and FMA uses these as well. */
#define NPU_AVX_FEATURES                                                                           \
    (bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_OSXSAVE | bit_AVX |         \
     bit_FMA | bit_F16C)
#define NPU_AVX512_FEATURES                                                                        \
    (bit_AVX2 | bit_BMI2 | bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)

/* The registers that the operating system must save, as bits of XCR0. */
enum { NPU_YMM_STATE = 0x06, NPU_ZMM_STATE = 0xE6 };

/* `ebx` and `ecx` are features of CPUID's leaf 7. */
NPU_INLINE int npu_x86_has(unsigned ebx, unsigned ecx, unsigned state) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (NPU_AVX_FEATURES & ~c)) return 0;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || (ebx & ~b) || (ecx & ~c)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return !(state & ~a);
}

NPU_INLINE int npu_has_avx2(void) {
    return npu_x86_has(bit_AVX2, 0, NPU_YMM_STATE);
}

NPU_INLINE int npu_has_avx512(void) {
    return npu_x86_has(NPU_AVX512_FEATURES, 0, NPU_ZMM_STATE);
}

NPU_INLINE int npu_has_avx512_vnni(void) {
    return npu_x86_has(NPU_AVX512_FEATURES, bit_AVX512VNNI, NPU_ZMM_STATE);
}

NPU_INLINE int npu_has_avx_vnni(void) {
#ifdef NPU_VNNI_AS_EVEX
    return npu_has_avx512_vnni();
#else
    const unsigned avx_vnni = 1 << 4;
    unsigned a, b, c, d;
    if (!npu_has_avx2() || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || a < 1) return 0;
    return __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & avx_vnni);
#endif
}

#elif defined(__GNUC__) && defined(__aarch64__)
#ifdef __linux__
#include <sys/auxv.h>
#endif

NPU_INLINE int npu_has_neon(void) {
    return 1;
}

NPU_INLINE int npu_has_neon_dot(void) {
#if defined(__linux__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__ARM_FEATURE_DOTPROD)
    return 1;
#else
    return 0;
#endif
}

NPU_INLINE int npu_has_neon_i8mm(void) {
#if defined(__linux__)
    const unsigned long i8mm = 1 << 13; /* older C libraries have no name for it */
    return npu_has_neon_dot() && (getauxval(AT_HWCAP2) & i8mm);
#elif defined(__ARM_FEATURE_MATMUL_INT8)
    return npu_has_neon_dot();
#else
    return 0;
#endif
}
#endif

/* Asks only once, since a virtual machine takes microseconds to answer. `known` starts at -1. */
NPU_INLINE int npu_ask_once(int *known, int (*ask)(void)) {
#ifdef __GNUC__
    if (__atomic_load_n(known, __ATOMIC_RELAXED) < 0)
        __atomic_store_n(known, ask(), __ATOMIC_RELAXED);
    return __atomic_load_n(known, __ATOMIC_RELAXED);
#else
    return (void)known, ask();
#endif
}

#endif
