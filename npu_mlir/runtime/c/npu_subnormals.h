/* A program that is linked with -Ofast tells the processor to take subnormal floats for zero.
 * That is undone for the length of a run. */
#ifndef NPU_SUBNORMALS_H
#define NPU_SUBNORMALS_H

#include "npu_kernel.h"

#if defined(__GNUC__) && defined(__SSE2__)
typedef uint32_t npu_float_mode;
#define NPU_FLUSHING 0x8040u
#define NPU_GET_MODE(mode) __asm__ volatile("stmxcsr %0" : "=m"(mode))
#define NPU_SET_MODE(mode) __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory")
#elif defined(__GNUC__) && defined(__aarch64__)
typedef uint64_t npu_float_mode;
#define NPU_FLUSHING 0x1000000u
#define NPU_GET_MODE(mode) __asm__ volatile("mrs %0, fpcr" : "=r"(mode))
#define NPU_SET_MODE(mode) __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory")
#elif defined(__GNUC__) && defined(__ARM_FP) && !defined(__SOFTFP__)
typedef uint32_t npu_float_mode;
#define NPU_FLUSHING 0x1000000u
#define NPU_GET_MODE(mode) __asm__ volatile("vmrs %0, fpscr" : "=r"(mode))
#define NPU_SET_MODE(mode) __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory")
#else
typedef uint32_t npu_float_mode;
#define NPU_FLUSHING 0u
#define NPU_GET_MODE(mode) (void)(mode = 0)
#define NPU_SET_MODE(mode) (void)(mode)
#endif

/* Returns the mode that the thread had. */
NPU_INLINE npu_float_mode npu_keep_subnormals(void) {
    npu_float_mode found;
    NPU_GET_MODE(found);
    const npu_float_mode keeping = found & ~(npu_float_mode)NPU_FLUSHING;
    if (keeping != found) NPU_SET_MODE(keeping);
    return found;
}

NPU_INLINE void npu_restore_float_mode(npu_float_mode mode) {
    if (mode & NPU_FLUSHING) NPU_SET_MODE(mode);
}

#endif
