#include "npu_variant.h"

#ifdef NPU_X86
#include "vector/avx512_vnni.h"

#include "vector/variant.h"

static int supported(void) {
    return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("bmi2");
}

const npu_variant npu_avx512_vnni = {"avx512_vnni", supported, NPU_VECTOR_KERNELS};
#endif
