/* The inner loops of lane_dots.h, with two products of 16 bits an instruction. A tile's pixels
 * share each weight, since flash is slower to read than RAM. */
#ifndef NPU_DSP_DOTS_H
#define NPU_DSP_DOTS_H

#include "mcu/traits.h"

#include <arm_acle.h>

/* A group of four 2:4 inputs is staged as the six pairs that its weights may name. The four bits
 * that name them are 4, 8, 9, 12, 13 or 14, so at this distance the groups' slots interlock. */
enum { NPU_GROUP_SLOTS = 7, NPU_FIRST_SLOT = 4 };
#define NPU_SLOT(first, second) ((first) + 4 * (second) - NPU_FIRST_SLOT)

NPU_TEMPLATE int32_t npu_word_at(const void *bytes) {
    int32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

NPU_TEMPLATE int32_t npu_odd_bytes(int32_t word) {
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}

/* One half of each word, with `a`'s the lower. */
NPU_TEMPLATE int32_t npu_pair(int32_t a, int is_top_of_a, int32_t b, int is_top_of_b) {
    if (is_top_of_a)
        __asm__("pkhtb %0, %2, %1, asr #16" : "=r"(a) : "r"(a), "r"(b));
    else if (is_top_of_b)
        __asm__("pkhbt %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
    else
        __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(a) : "r"(a), "r"(b));
    return a;
}

/* Widens each four inputs to pairs. The same pair of all the pixels lies side by side. */
NPU_TEMPLATE void npu_stage_pairs(const int8_t *const *x, int32_t pixels, int32_t depth,
                                  npu_i32 *room, int32_t size, int is_sparse) {
    for (int32_t i = 0; i < pixels; i++) {
        const int8_t *from = x[i], *const end = from + depth * size;
        npu_i32 *to = room + i;
        do {
            const int32_t word = npu_word_at(from), next = size == 2 ? npu_word_at(from + 4) : 0;
            const int32_t even = size == 2 ? npu_pair(word, 0, next, 0) : __sxtb16(word);
            const int32_t odd = size == 2 ? npu_pair(word, 1, next, 1) : npu_odd_bytes(word);
            if (is_sparse) {
                to[NPU_SLOT(0, 2) * pixels] = even;
                to[NPU_SLOT(1, 3) * pixels] = odd;
                to[NPU_SLOT(0, 1) * pixels] = npu_pair(even, 0, odd, 0);
                to[NPU_SLOT(2, 3) * pixels] = npu_pair(even, 1, odd, 1);
                to[NPU_SLOT(0, 3) * pixels] = npu_pair(even, 0, odd, 1);
                to[NPU_SLOT(1, 2) * pixels] = npu_pair(odd, 0, even, 1);
            } else {
                to[0] = even, to[pixels] = odd;
            }
            to += (is_sparse ? NPU_GROUP_SLOTS : 2) * pixels;
        } while ((from += 4 * size) != end);
    }
}

NPU_TEMPLATE void npu_stage(const int8_t **x, int32_t pixels, int32_t depth, void *room,
                            int32_t traits) {
    const int32_t size = npu_size(traits, NPU_WIDE_INPUT);
    npu_stage_pairs(x, pixels, depth, (npu_i32 *)room, size, traits & NPU_SPARSE);
    x[0] = (const int8_t *)room;
}

/* Compilers don't load four registers at once, nor keep so many sums in the others. */
#define NPU_PAIR_OF_TILE(weights)                                                                  \
    "ldm %[x]!, {r8, r10-r12}\n"                                                                   \
    "smlad %[a], r8, " weights ", %[a]\n smlad %[b], r10, " weights ", %[b]\n"                     \
    "smlad %[c], r11, " weights ", %[c]\n smlad %[d], r12, " weights ", %[d]\n"
#define NPU_WORDS_OF_TILE(words)                                                                   \
    __asm__(".rept " #words "\n ldr %[odd], [%[w]], #4\n"                                          \
            "sxtb16 %[even], %[odd]\n sxtb16 %[odd], %[odd], ror #8\n" NPU_PAIR_OF_TILE("%[even]") \
                NPU_PAIR_OF_TILE("%[odd]") ".endr"                                                 \
            : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [x] "+r"(x), [w] "+r"(w),        \
              [even] "=r"(even), [odd] "=r"(odd)                                                   \
            :                                                                                      \
            : "r8", "r10", "r11", "r12", "memory")

NPU_TEMPLATE void npu_dots_of_tile(const int8_t *staged, const int8_t *w, int32_t depth,
                                   int32_t channels, npu_i32 *sums) {
    const npu_i32 *const end = sums + channels;
    do {
        const int8_t *x = staged;
        int32_t a = 0, b = 0, c = 0, d = 0, even, odd, left = depth - 16;
        for (; left >= 0; left -= 16) NPU_WORDS_OF_TILE(4);
        for (; left > -16; left -= 4) NPU_WORDS_OF_TILE(1);
        sums[0] = a, sums[NPU_CHANNELS] = b, sums[2 * NPU_CHANNELS] = c, sums[3 * NPU_CHANNELS] = d;
    } while (++sums != end);
}

/* With one pixel, two filters share each load of its inputs. */
#define NPU_WORD_OF_PIXEL(sum, word, even, odd)                                                    \
    "sxtb16 %[t], " word "\n smlad " sum ", " even ", %[t], " sum "\n"                             \
    "sxtb16 %[t], " word ", ror #8\n smlad " sum ", " odd ", %[t], " sum "\n"
#define NPU_WORDS_OF_FILTER(sum, filter)                                                           \
    "ldrd %[u], %[v], [" filter "], #8\n" NPU_WORD_OF_PIXEL(sum, "%[u]", "r8", "r10")              \
        NPU_WORD_OF_PIXEL(sum, "%[v]", "r11", "r12")

NPU_TEMPLATE int32_t npu_add_word(int32_t sum, const npu_i32 *x, int32_t word) {
    return __smlad(x[1], npu_odd_bytes(word), __smlad(x[0], __sxtb16(word), sum));
}

NPU_TEMPLATE void npu_dots_of_pixel(const int8_t *staged, const int8_t *weights, int32_t depth,
                                    int32_t channels, npu_i32 *sums) {
    for (int32_t c = 0; c < channels; c += 2) {
        const npu_i32 *x = (const npu_i32 *)staged, *first = (const npu_i32 *)(weights + c * depth);
        const npu_i32 *second = first + depth / 4;
        int32_t a = 0, b = 0, t, u, v, left = depth - 32;
        for (; left >= 0; left -= 32)
            __asm__(".rept 4\n ldm %[x]!, {r8, r10-r12}\n" NPU_WORDS_OF_FILTER("%[a]", "%[first]")
                        NPU_WORDS_OF_FILTER("%[b]", "%[second]") ".endr"
                    : [a] "+r"(a), [b] "+r"(b), [x] "+r"(x), [first] "+r"(first),
                      [second] "+r"(second), [t] "=r"(t), [u] "=r"(u), [v] "=r"(v)
                    :
                    : "r8", "r10", "r11", "r12", "memory");
        for (; left > -32; left -= 4, x += 2)
            a = npu_add_word(a, x, *first++), b = npu_add_word(b, x, *second++);
        sums[c] = a, sums[c + 1] = b;
    }
}

NPU_TEMPLATE void npu_dense_dots(const int8_t *const *x, int32_t pixels, const int8_t *weights,
                                 int32_t depth, int32_t channels, npu_i32 *sums, int32_t size) {
    (void)size;
    if (pixels == 1)
        npu_dots_of_pixel(x[0], weights, depth, channels, sums);
    else
        npu_dots_of_tile(x[0], weights, depth, channels, sums);
}

/* Adds one group of 2:4 weights, whose values are the `pair`, to the sums a to d. */
#define NPU_ADD_GROUP(group, pair)                                                                 \
    if (pixels == 1)                                                                               \
        a = __smlad(slots[(fields >> 4 * (group) & 15) + NPU_SLOTS_BEFORE(group)], pair, a);       \
    else                                                                                           \
        __asm__("ubfx %[at], %[fields], %[bit], #4\n add %[at], %[slots], %[at], lsl #4\n"         \
                "ldrd %[x], %[y], [%[at], %[offset]]\n"                                            \
                "smlad %[a], %[x], %[w], %[a]\n smlad %[b], %[y], %[w], %[b]\n"                    \
                "ldrd %[x], %[y], [%[at], %[offset] + 8]\n"                                        \
                "smlad %[c], %[x], %[w], %[c]\n smlad %[d], %[y], %[w], %[d]"                      \
                : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [at] "=&r"(at),          \
                  [x] "=&r"(low), [y] "=&r"(high)                                                  \
                : [fields] "r"(fields), [slots] "r"(slots), [w] "r"(pair), [bit] "i"(4 * (group)), \
                  [offset] "i"(16 * NPU_SLOTS_BEFORE(group))                                       \
                : "memory")
#define NPU_SLOTS_BEFORE(group) ((group) * NPU_GROUP_SLOTS - NPU_FIRST_SLOT)
#define NPU_ADD_GROUPS(word)                                                                       \
    values = w[1 + word];                                                                          \
    NPU_ADD_GROUP(2 * word, __sxtb16(values));                                                     \
    NPU_ADD_GROUP(2 * word + 1, npu_odd_bytes(values))

NPU_TEMPLATE void npu_sparse_dots(const int8_t *const *x, int32_t pixels, const int8_t *weights,
                                  int32_t depth, int32_t channels, npu_i32 *sums, int32_t size) {
    const npu_i32 *w = (const npu_i32 *)weights, *const staged = (const npu_i32 *)x[0];
    const npu_i32 *const end = staged + depth / 4 * NPU_GROUP_SLOTS * pixels;
    (void)size;
    for (const npu_i32 *const last = sums + channels; sums != last; sums++) {
        const npu_i32 *slots = staged;
        int32_t a = 0, b = 0, c = 0, d = 0, values, at, low, high;
        do {
            const uint32_t fields = (uint32_t)w[0];
            NPU_ADD_GROUPS(0);
            NPU_ADD_GROUPS(1);
            NPU_ADD_GROUPS(2);
            NPU_ADD_GROUPS(3);
            w += NPU_SPARSE_BYTES / 4;
        } while ((slots += NPU_SPARSE_DEPTH / 4 * NPU_GROUP_SLOTS * pixels) != end);
        sums[0] = a;
        if (pixels > 1)
            sums[NPU_CHANNELS] = b, sums[2 * NPU_CHANNELS] = c, sums[3 * NPU_CHANNELS] = d;
    }
}

/* Four bytes at once: a code plus 8 is never negative, nor a weight plus 128, so none borrows. */
NPU_TEMPLATE void npu_expand_codes(int8_t *to, const int8_t *codes, const int8_t *factors,
                                   uint32_t count, int has_factors) {
    const uint32_t ones = 0x01010101;
    const npu_i32 *from = (const npu_i32 *)codes;
    npu_i32 *words = (npu_i32 *)to, *const end = words + count / 4;
    do {
        const uint32_t factor = has_factors ? *factors++ : 1, rest = (128 - 8 * factor) * ones;
        NPU_UNROLL(2)
        for (int32_t i = 0; i < NPU_FACTOR_DEPTH / 8; i++) {
            const uint32_t both = (uint32_t)*from++ ^ 0x88 * ones;
            *words++ = (int32_t)(((both & 15 * ones) * factor + rest) ^ 128 * ones);
            *words++ = (int32_t)(((both >> 4 & 15 * ones) * factor + rest) ^ 128 * ones);
        }
    } while (words != end);
}

#define NPU_ADD_HALVES(sum, halves, x, w)                                                          \
    __asm__("smla" halves " %0, %1, %2, %0" : "+r"(sum) : "r"(x), "r"(w))

NPU_TEMPLATE void npu_tap_dots(const int8_t *const *taps, int32_t count, int32_t channel,
                               const npu_i16 *weights, npu_i32 *sums, int32_t size) {
    int32_t a = 0, b = 0, c = 0, d = 0, first, second;
    NPU_UNROLL(9)
    for (int32_t tap = 0; tap < count; tap++) {
        const int8_t *const at = taps[tap] + channel * size;
        const int32_t word = npu_word_at(at);
        const int32_t x = size == 2 ? word : __sxtb16(word);
        const int32_t y = size == 2 ? npu_word_at(at + 4) : npu_odd_bytes(word);
        __asm__("ldrd %0, %1, [%2], #8" : "=&r"(first), "=&r"(second), "+r"(weights) : : "memory");
        NPU_ADD_HALVES(a, "bb", x, first);
        NPU_ADD_HALVES(d, "tt", y, second);
        if (size == 2) {
            NPU_ADD_HALVES(b, "tt", x, first);
            NPU_ADD_HALVES(c, "bb", y, second);
        } else {
            NPU_ADD_HALVES(b, "bt", y, first);
            NPU_ADD_HALVES(c, "tb", x, second);
        }
    }
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

#endif
