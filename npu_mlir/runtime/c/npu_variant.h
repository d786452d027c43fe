/* The kernels for one instruction set. Each variant is a translation unit of its own. */
#ifndef NPU_VARIANT_H
#define NPU_VARIANT_H

#include "npu_kernel.h"
#include "npu_kernels.h"

#if defined(__GNUC__) && defined(__x86_64__)
#define NPU_X86
#elif defined(__GNUC__) && defined(__aarch64__)
#define NPU_AARCH64
#endif

/* Tools from before 2021 cannot encode these two. */
#if defined(NPU_X86) && defined(__has_include)
#if __has_include(<avxvnniintrin.h>)
#define NPU_AVX_VNNI
#endif
#endif
#if defined(NPU_AARCH64) && (__GNUC__ >= 10 || __clang_major__ >= 11)
#define NPU_I8MM
#endif

/* The fastest first. A build may define a shorter list, and leave out the other units. */
#if defined(NPU_VARIANTS)
#elif defined(NPU_AVX_VNNI)
#define NPU_VARIANTS(X) X(avx512_vnni) X(avx512) X(avx_vnni) X(avx2) X(portable)
#elif defined(NPU_X86)
#define NPU_VARIANTS(X) X(avx512_vnni) X(avx512) X(avx2) X(portable)
#elif defined(NPU_I8MM)
#define NPU_VARIANTS(X) X(neon_i8mm) X(neon_dot) X(neon) X(portable)
#elif defined(NPU_AARCH64)
#define NPU_VARIANTS(X) X(neon_dot) X(neon) X(portable)
#else
#define NPU_VARIANTS(X) X(portable)
#endif

#define NPU_AS_NUMBER(name, parameters, reads) NPU_KERNEL_##name,
enum { NPU_KERNELS(NPU_AS_NUMBER) NPU_KERNEL_COUNT };

/* The operands of a call, as a file lists them. */
enum { OUTPUT, SCRATCH, FIRST_INPUT, MAX_OPERANDS = FIRST_INPUT + NPU_MAX_INPUTS };

NPU_INLINE int is_depthwise(uint32_t kernel) {
    return kernel == NPU_KERNEL_depthwise_int || kernel == NPU_KERNEL_depthwise_real ||
           kernel == NPU_KERNEL_depthwise_half || kernel == NPU_KERNEL_compressed_depthwise;
}

typedef void npu_kernel_function(const void *parameters, const npu_call *call);

/* A kernel that is called just as the portable one is, if it `accepts` the parameters. */
typedef struct {
    npu_kernel_function *run;
    int (*accepts)(const void *parameters);
} npu_special_kernel;

/* The scratch that a packed layer works best with, the least that will do, and the rows that it
 * computes together. */
typedef struct {
    int32_t scratch, least_scratch, rows;
} npu_needs;

/* A kernel that takes its constants in a packed form, in place of the weights. */
typedef struct {
    npu_kernel_function *run;
    /* Writes that form to `to`, which is zeroed, and returns its size; without `to`, the most that
     * this can be. Returns 0, either time, to leave the call to the portable kernel. */
    size_t (*pack)(const void *parameters, const npu_call *call, void *to);
    npu_needs (*needs)(const void *packed);
} npu_packing_kernel;

/* The calls that a variant leaves go to the portable kernels, which take any. */
typedef struct {
    const char *name;
    npu_special_kernel special[NPU_KERNEL_COUNT];
    npu_packing_kernel packing[NPU_KERNEL_COUNT];
} npu_variant;

extern npu_kernel_function *const npu_portable_kernels[NPU_KERNEL_COUNT];
#define NPU_AS_DECLARATION(name) extern const npu_variant npu_##name;
NPU_VARIANTS(NPU_AS_DECLARATION)

#endif
