#include "npu_variant.h"

#ifdef NPU_I8MM
#include "vector/neon_i8mm.h"

#include "vector/variant.h"

const npu_variant npu_neon_i8mm = {NPU_ISA, NPU_VECTOR_KERNELS};
#endif
