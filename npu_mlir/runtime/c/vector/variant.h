/* The vector kernels as the tables of an npu_variant, after an instruction set's header. */
#include "npu_variant.h"
#include "vector/aipp.c"
#include "vector/aipp_conv.c"
#include "vector/attention.c"
#include "vector/binary_int.c"
#include "vector/binary_real.c"
#include "vector/conv_int.c"
#include "vector/conv_real.c"
#include "vector/convert_real.c"
#include "vector/copy.c"
#include "vector/depthwise_int.c"
#include "vector/depthwise_real.c"
#include "vector/dequantize.c"
#include "vector/gather.c"
#include "vector/hadamard.c"
#include "vector/interpolate.c"
#include "vector/lookup.c"
#include "vector/matmul_int.c"
#include "vector/matmul_real.c"
#include "vector/normalize_int.c"
#include "vector/normalize_real.c"
#include "vector/pack_matvec.h"
#include "vector/quantize.c"
#include "vector/reduce_int.c"
#include "vector/reduce_real.c"
#include "vector/requantize.c"
#include "vector/resize_int.c"
#include "vector/resize_real.c"
#include "vector/select.c"
#include "vector/sigmoid_int.c"
#include "vector/softmax_int.c"
#include "vector/softmax_real.c"
#include "vector/token_conv.c"
#include "vector/tokenwise.c"
#include "vector/unary_real.c"

/* clang-format off */
#define SPECIAL_KERNELS(X)                                                                         \
    X(aipp) X(aipp_conv) X(binary_int) X(binary_real) X(convert_real) X(copy) X(dequantize)        \
    X(gather) X(interpolate) X(lookup) X(matmul_int) X(matmul_real) X(normalize_int)               \
    X(normalize_real) X(quantize) X(reduce_int) X(reduce_real) X(requantize) X(resize_int)         \
    X(resize_real) X(select) X(sigmoid_int) X(softmax_int) X(softmax_real) X(unary_real)           \
    X(hadamard) X(attention) X(tokenwise)
/* Each with the vector kernel that runs it, and how its weights are stored. */
#define PACKING_KERNELS(X)                                                                         \
    X(conv_int, conv, int, BYTES) X(sparse_conv_int, conv, int, BYTES)                             \
    X(conv_real, conv, real, FLOATS) X(sparse_conv_real, conv, real, FLOATS)                       \
    X(conv_half, conv, real, HALVES) X(sparse_conv_half, conv, real, HALVES)                       \
    X(compressed_conv, conv, real, CODES) X(compressed_depthwise, depthwise, real, CODES)          \
    X(depthwise_int, depthwise, int, BYTES) X(depthwise_real, depthwise, real, FLOATS)             \
    X(depthwise_half, depthwise, real, HALVES) X(int4_conv, conv, int, INT4)
enum { DEPTHWISE_conv, DEPTHWISE_depthwise };

#define SPECIAL_FUNCTIONS(name)                                                                    \
    static void run_##name(const void *p, const npu_call *call) { npu_vector_##name(p, call); }    \
    static int accepts_##name(const void *p) { return npu_accepts_##name(p); }
#define PACKING_FUNCTIONS(name, shape, sums, stored)                                               \
    static void run_##name(const void *p, const npu_call *call) {                                  \
        npu_vector_##shape##_##sums(p, call);                                                      \
    }                                                                                              \
    static size_t pack_##name(const void *p, const npu_call *call, void *to) {                     \
        return npu_pack_any(&(npu_weights){p, call, DEPTHWISE_##shape, NPU_AS_##stored}, to);      \
    }
SPECIAL_KERNELS(SPECIAL_FUNCTIONS)
PACKING_KERNELS(PACKING_FUNCTIONS)

#define SPECIAL_ENTRY(name) [NPU_KERNEL_##name] = {run_##name, accepts_##name},
#define PACKING_ENTRY(name, ...) [NPU_KERNEL_##name] = {run_##name, pack_##name, needs},
#define NPU_VECTOR_KERNELS                                                                         \
    {SPECIAL_KERNELS(SPECIAL_ENTRY)}, {PACKING_KERNELS(PACKING_ENTRY) PACKING_ENTRY(token_conv, _)}
/* clang-format on */

static void run_token_conv(const void *p, const npu_call *call) {
    npu_vector_token_conv(p, call);
}

static size_t pack_token_conv(const void *given, const npu_call *call, void *to) {
    const npu_product p = npu_product_of_steps(given);
    const int is_int4 = ((const npu_token_product *)given)->storage == NPU_INT4_STORAGE;
    return npu_pack_any(&(npu_weights){&p, call, 0, is_int4 ? NPU_AS_INT4 : NPU_AS_BYTES}, to);
}

static npu_needs needs(const void *packed) {
    if (npu_is_matvec(packed)) return (npu_needs){0, 0, 1};
    const npu_packed *layer = packed;
    return (npu_needs){(int32_t)npu_scratch_for(layer, layer->band),
                       (int32_t)npu_scratch_for(layer, layer->side), layer->side};
}
