#include "npu_ieee.h"

#ifdef __cplusplus
#define restrict __restrict
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wpedantic"
#endif

/* Specialized to one call, a kernel would draw warnings about paths that the call never takes. */
#if defined(__clang__)
#define NPU_KERNEL static __attribute__((noinline))
#elif defined(__GNUC__) && __GNUC__ >= 8
#define NPU_KERNEL static __attribute__((noipa)) NPU_IEEE
#else
#define NPU_KERNEL static NPU_IEEE
#endif
