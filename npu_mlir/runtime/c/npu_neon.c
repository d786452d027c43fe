#include "npu_variant.h"

#ifdef NPU_AARCH64
#include "vector/neon.h"

#include "vector/variant.h"

static int supported(void) {
    return 1;
}

const npu_variant npu_neon = {"neon", supported, NPU_VECTOR_KERNELS};
#endif
