#include "npu_variant.h"

#ifdef NPU_AARCH64
#include "vector/neon_dot.h"

#include "vector/variant.h"

#ifdef __linux__
#include <sys/auxv.h>

static int supported(void) {
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
}
#elif defined(__ARM_FEATURE_DOTPROD)
static int supported(void) {
    return 1;
}
#else
static int supported(void) {
    return 0;
}
#endif

const npu_variant npu_neon_dot = {"neon_dot", supported, NPU_VECTOR_KERNELS};
#endif
