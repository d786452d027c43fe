#include "npu_variant.h"

#ifdef NPU_AARCH64
#include "vector/neon_dot.h"

#include "vector/variant.h"

const npu_variant npu_neon_dot = {NPU_ISA, NPU_VECTOR_KERNELS};
#endif
