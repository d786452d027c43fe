#include "npu_variant.h"

#ifdef NPU_X86
#include "vector/avx512_vnni.h"

#include "vector/variant.h"

const npu_variant npu_avx512_vnni = {NPU_ISA, NPU_VECTOR_KERNELS};
#endif
