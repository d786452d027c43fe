/* The vector types. An instruction set's header defines NPU_LANES and NPU_TARGET, includes this
 * file, and adds the few operations that C's operators cannot spell. */
#ifndef NPU_LANES_H
#define NPU_LANES_H

#include "npu_access.h"
#include "vector/features.h"

#define NPU_VECTOR static inline __attribute__((always_inline, unused)) NPU_TARGET
#define NPU_STEP static inline NPU_TARGET /* for functions that are passed to a loop */
#define NPU_OUTLINED static __attribute__((noinline, unused)) NPU_TARGET

/* The count stays out of the condition, where a sanitizer's checks would make GCC warn. */
#define NPU_UNROLLED(i, count)                                                                     \
    _Pragma("GCC unroll 16") for (int i = 0, i##_end = (count); i < i##_end; i++)

/* What the byte dot product wants added to its inputs: x86 takes them unsigned. */
#ifndef NPU_BYTE_OFFSET
#define NPU_BYTE_OFFSET 128
#endif

/* Whether it has npu_pair_products and npu_dot_safe_word, for want of a dot product of bytes. */
#ifndef NPU_HAS_BYTE_PAIRS
#define NPU_HAS_BYTE_PAIRS 0
#endif

/* Whether it has an npu_dot_bytes only for weights above -128. */
#ifndef NPU_HAS_NARROW_DOT
#define NPU_HAS_NARROW_DOT 0
#endif

#ifndef NPU_HAS_BYTE_MATRIX
#define NPU_HAS_BYTE_MATRIX 0
#endif

enum { NPU_VECTOR_BYTES = 4 * NPU_LANES };

typedef int32_t npu_ints __attribute__((vector_size(NPU_VECTOR_BYTES)));
typedef uint32_t npu_words __attribute__((vector_size(NPU_VECTOR_BYTES)));
typedef uint64_t npu_longs __attribute__((vector_size(NPU_VECTOR_BYTES)));
typedef uint16_t npu_shorts __attribute__((vector_size(NPU_VECTOR_BYTES)));
typedef float npu_reals __attribute__((vector_size(NPU_VECTOR_BYTES)));
typedef int32_t npu_stored __attribute__((vector_size(NPU_VECTOR_BYTES), aligned(1), may_alias));
typedef int32_t npu_stored_word __attribute__((aligned(1), may_alias));

NPU_INLINE int npu_isa_supported(void) {
    static int known = -1;
    return npu_ask_once(&known, NPU_HAS_ISA);
}

NPU_VECTOR npu_ints npu_load(const void *from) {
    return *(const npu_stored *)from;
}

NPU_VECTOR void npu_store(void *to, npu_ints x) {
    *(npu_stored *)to = x;
}

NPU_VECTOR npu_ints npu_splat(int32_t x) {
    return x - (npu_ints){0};
}

NPU_VECTOR npu_reals npu_splat_real(float x) {
    return x - (npu_reals){0};
}

NPU_VECTOR npu_reals npu_to_reals(npu_ints x) {
    return __builtin_convertvector(x, npu_reals);
}

/* `holds` comes from a comparison. */
NPU_VECTOR npu_ints npu_where(npu_ints holds, npu_ints then, npu_ints otherwise) {
    return (then & holds) | (otherwise & ~holds);
}

/* 0, 1, 2, ... */
NPU_VECTOR npu_ints npu_lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return npu_load(numbers);
}

#endif
