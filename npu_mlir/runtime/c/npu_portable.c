#define NPU_KERNEL static NPU_IEEE
#define NPU_PORTABLE
#include "npu_kernels.h"
#include "npu_variant.h"

#define AS_FUNCTION(name, parameters, reads)                                                       \
    static void run_##name(const void *p, const npu_call *call) {                                  \
        npu_##name(p, call);                                                                       \
    }
NPU_KERNELS(AS_FUNCTION)

#define AS_ENTRY(name, parameters, reads) run_##name,
npu_kernel_function *const npu_portable_kernels[] = {NPU_KERNELS(AS_ENTRY)};
const npu_variant npu_portable = {"portable", {{0}}, {{0}}};
