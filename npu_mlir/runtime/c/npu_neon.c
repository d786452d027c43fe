#include "npu_variant.h"

#ifdef NPU_AARCH64
#include "vector/neon.h"

#include "vector/variant.h"

const npu_variant npu_neon = {NPU_ISA, NPU_VECTOR_KERNELS};
#endif
