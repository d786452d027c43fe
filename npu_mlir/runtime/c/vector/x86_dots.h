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
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+v"(sums), "=&v"(products)
            : "v"(a), NPU_OR_MEMORY("v")(b));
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

/* With 16 registers, none is to spare for the second word's weights. */
#if NPU_LANES == 8
#define NPU_SECOND_WEIGHTS "m"
#else
#define NPU_SECOND_WEIGHTS "v"
#endif

/* The dot product of one word of bytes, if the sums of its halves fit int16. */
NPU_VECTOR npu_ints npu_dot_safe_word(npu_ints sums, npu_ints inputs, npu_ints weights) {
    npu_ints products;
    __asm__("vpmaddubsw %3, %2, %1\n\t"
            "vpmaddwd %4, %1, %1\n\t"
            "vpaddd %1, %0, %0"
            : "+v"(sums), "=&v"(products)
            : "v"(inputs), "v"(weights), "v"(npu_splat(0x00010001)));
    return sums;
}

/* That of two words, if they do so even together. */
NPU_VECTOR npu_ints npu_dot_safe_words(npu_ints sums, const npu_ints inputs[2], npu_ints weights,
                                       const npu_ints *second_weights) {
    npu_ints first, second;
    __asm__("vpmaddubsw %4, %3, %1\n\t"
            "vpmaddubsw %6, %5, %2\n\t"
            "vpaddw %2, %1, %1\n\t"
            "vpmaddwd %7, %1, %1\n\t"
            "vpaddd %1, %0, %0"
            : "+v"(sums), "=&v"(first), "=&v"(second)
            : "v"(inputs[0]), "v"(weights), "v"(inputs[1]),
              NPU_SECOND_WEIGHTS(*(const npu_stored *)second_weights), "v"(npu_splat(0x00010001)));
    return sums;
}
#endif

#endif
