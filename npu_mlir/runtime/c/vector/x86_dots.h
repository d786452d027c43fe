/* The dot products that x86 has at any width. As intrinsics, they make GCC hold many products at
 * once, and spill the sums. */
#ifndef NPU_X86_DOTS_H
#define NPU_X86_DOTS_H

#include "vector/lanes.h"

NPU_VECTOR npu_ints npu_dot_reals(npu_ints sums, npu_ints a, npu_ints b) {
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(a), NPU_OR_MEMORY("v")(b));
    return sums;
}

#if !NPU_HAS_BYTE_DOT
NPU_VECTOR npu_ints npu_dot_pairs(npu_ints sums, npu_ints a, npu_ints b) {
    npu_ints products;
    __asm__("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(a), NPU_OR_MEMORY("v")(b));
    __asm__("vpaddd %1, %0, %0" : "+v"(sums) : "v"(products));
    return sums;
}

/* The sums of two neighbouring products of bytes, as int16. They saturate. */
NPU_VECTOR npu_ints npu_pair_products(npu_ints unsigned_bytes, npu_ints signed_bytes) {
    npu_ints products;
    __asm__("vpmaddubsw %2, %1, %0"
            : "=v"(products)
            : "v"(unsigned_bytes), NPU_OR_MEMORY("v")(signed_bytes));
    return products;
}

/* The dot products of one word of bytes, or of two, if their sums by halves of a word fit int16. */
NPU_VECTOR npu_ints npu_dot_safe_bytes(npu_ints sums, int words, const npu_ints inputs[],
                                       const npu_ints weights[], npu_ints ones) {
    npu_ints first, second;
    if (words == 1) return npu_dot_pairs(sums, npu_pair_products(inputs[0], weights[0]), ones);
    __asm__("vpmaddubsw %4, %3, %1\n\t"
            "vpmaddubsw %6, %5, %2\n\t"
            "vpaddw %2, %1, %1\n\t"
            "vpmaddwd %7, %1, %1\n\t"
            "vpaddd %1, %0, %0"
            : "+v"(sums), "=&v"(first), "=&v"(second)
            : "v"(inputs[0]), "v"(weights[0]), "v"(inputs[1]), "v"(weights[1]),
              NPU_OR_MEMORY("v")(ones));
    return sums;
}
#endif

#endif
