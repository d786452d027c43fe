/* The vector kernels as the tables of an npu_variant, after an instruction set's header. */
#include "npu_variant.h"
#include "vector/conv_int.c"
#include "vector/conv_real.c"
#include "vector/depthwise_int.c"
#include "vector/depthwise_real.c"
#include "vector/pack.h"

#define NPU_PACKING_KERNELS(X)                                                                     \
    X(conv_int, 0) X(conv_real, 0) X(depthwise_int, 1) X(depthwise_real, 1)

#define AS_PACKING_FUNCTIONS(name, depthwise)                                                      \
    static void run_##name(const void *p, const npu_call *call) {                                  \
        npu_vector_##name(p, call);                                                                \
    }                                                                                              \
    static size_t pack_##name(const void *p, const npu_call *call, void *to) {                     \
        return npu_pack(p, call, depthwise, to);                                                   \
    }
NPU_PACKING_KERNELS(AS_PACKING_FUNCTIONS)

static int32_t scratch(const void *packed, int least) {
    return (int32_t)npu_scratch_for(packed, least ? 1 : ((const npu_packed *)packed)->band);
}

#define AS_PACKING_ENTRY(name, depthwise) [NPU_KERNEL_##name] = {run_##name, pack_##name, scratch},
#define NPU_VECTOR_KERNELS                                                                         \
    {0}, {                                                                                         \
        NPU_PACKING_KERNELS(AS_PACKING_ENTRY)                                                      \
    }
