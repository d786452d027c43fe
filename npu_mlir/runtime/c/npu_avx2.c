#include "npu_variant.h"

#ifdef NPU_X86
#include "vector/avx2.h"

#include "vector/variant.h"

const npu_variant npu_avx2 = {NPU_ISA, NPU_VECTOR_KERNELS};
#endif
