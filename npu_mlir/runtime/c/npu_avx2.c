#include "npu_variant.h"

#ifdef NPU_X86
#include "vector/avx2.h"

#include "vector/variant.h"

/* Every processor with these two has F16C, which some compilers cannot ask about. */
static int supported(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

const npu_variant npu_avx2 = {"avx2", supported, NPU_VECTOR_KERNELS};
#endif
