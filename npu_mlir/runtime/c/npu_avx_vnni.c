#include "npu_variant.h"

#ifdef NPU_AVX_VNNI
#include "vector/avx_vnni.h"

#include "vector/variant.h"

const npu_variant npu_avx_vnni = {NPU_ISA, NPU_VECTOR_KERNELS};
#endif
