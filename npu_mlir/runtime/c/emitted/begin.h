#include "npu_ieee.h"

#ifdef __cplusplus
#define restrict __restrict
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wpedantic"
#endif

/* In Thumb-1, GCC 12 may pop a frame into registers that its callers take for untouched. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__thumb__) && !defined(__thumb2__)
#pragma GCC optimize("no-ipa-ra")
#endif

/* To unroll a loop is a wish, which Clang would warn of if it cannot grant it. */
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

/* Specialized to one call, a kernel would draw warnings about paths that the call never takes. */
#if defined(__clang__) && defined(__ARM_FEATURE_MVE)
/* `used` hides its strides, since of constant ones Clang 19 makes gathers that step too far. */
#define NPU_KERNEL static __attribute__((noinline, used))
#elif defined(__clang__)
#define NPU_KERNEL static __attribute__((noinline))
#elif defined(__GNUC__) && __GNUC__ >= 8
#define NPU_KERNEL static __attribute__((noipa)) NPU_IEEE
#else
#define NPU_KERNEL static NPU_IEEE
#endif
