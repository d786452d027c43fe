/* Values that come from a table. */
#ifndef NPU_VECTOR_TABLE_H
#define NPU_VECTOR_TABLE_H

#include "vector/lanes.h"

/* Replaces each index with the word that starts so many units of `size` bytes into the table.
 * Most processors do this quicker one by one than with their gather instruction. */
NPU_VECTOR void npu_look_up_words(npu_ints *indices, int32_t vectors, const void *table, int size) {
    for (npu_i32 *at = (npu_i32 *)indices; vectors--; at += NPU_LANES)
        NPU_UNROLLED(i, NPU_LANES) {
            int32_t word =
                *(const npu_stored_word *)((const uint8_t *)table + (ptrdiff_t)at[i] * size);
            __asm__("" : "+r"(word)); /* or the compiler builds a vector lane by lane */
            at[i] = word;
        }
}

/* Between the two int16 in a word, as far as the low `gap` bits of x say, and with so many more. */
NPU_VECTOR npu_ints npu_along_line(npu_ints ends, npu_ints x, int32_t gap) {
    const npu_ints first = (npu_ints)((npu_words)ends << 16) >> 16;
    return (npu_ints)((npu_words)first << gap) + ((ends >> 16) - first) * (x & ((1 << gap) - 1));
}

#endif
