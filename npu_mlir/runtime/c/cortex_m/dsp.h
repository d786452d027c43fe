/* Cortex-M4 and M7: two 16-bit products an instruction. Elsewhere, plain C stands in for them. */
#ifndef NPU_DSP_H
#define NPU_DSP_H

#include "cortex_m/channels.h"

/* The outputs that one pass over a patch gives, and the weights of each that it takes at a time. */
enum { NPU_M_PIXELS = 2, NPU_M_CHANNELS = 2, NPU_M_DEPTH = 4 };
enum { NPU_M_LANES = 4 }; /* the channels that a depthwise step takes */

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>
#define npu_even_bytes __sxtb16
#define npu_add_pairs __smlad
#define npu_add_saturating __qadd

NPU_INLINE int32_t npu_odd_bytes(int32_t word) {
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}

NPU_INLINE int8_t npu_half_to_byte(int32_t x) {
    __asm__("ssat %0, #8, %1, asr #1" : "=r"(x) : "r"(x));
    return (int8_t)x;
}
#else
NPU_INLINE int32_t npu_even_bytes(int32_t word) {
    return (int32_t)((uint32_t)(int8_t)(word >> 16) << 16 | (uint16_t)(int8_t)word);
}

NPU_INLINE int32_t npu_odd_bytes(int32_t word) {
    return npu_even_bytes(word >> 8);
}

NPU_INLINE int32_t npu_add_pairs(int32_t a, int32_t b, int32_t sum) {
    return sum + (int16_t)a * (int16_t)b + (a >> 16) * (b >> 16);
}

NPU_INLINE int32_t npu_add_saturating(int32_t a, int32_t b) {
    return npu_clamp((int64_t)a + b, INT32_MIN, INT32_MAX);
}

NPU_INLINE int8_t npu_half_to_byte(int32_t x) {
    return (int8_t)npu_clamp(x >> 1, INT8_MIN, INT8_MAX);
}
#endif

NPU_INLINE int32_t npu_word_at(const int8_t *bytes) {
    int32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

NPU_INLINE void npu_m_copy(int8_t *to, const int8_t *from, int32_t count) {
    __builtin_memcpy(to, from, (size_t)count);
}

/* Widens a patch into its place beside the other pixel's. */
NPU_INLINE const void *npu_m_stage(const int8_t *patch, int32_t depth, int32_t pixel, void *room) {
    npu_i32 *to = (npu_i32 *)room + 2 * pixel;
    for (int32_t k = 0; k < depth; k += 4, to += 4) {
        const int32_t word = npu_word_at(patch + k);
        to[0] = npu_even_bytes(word);
        to[1] = npu_odd_bytes(word);
    }
    return room;
}

static __attribute__((noinline, unused)) void npu_m_dots(const void *staged, const void *weights,
                                                         int32_t depth, int32_t *sums) {
    const npu_i32 *x = (const npu_i32 *)staged,
                  *w = (const npu_i32 *)weights, *const end = x + depth;
    int32_t first[2] = {0, 0}, second[2] = {0, 0};
    do {
        const int32_t w0 = w[0], w1 = w[1];
        const int32_t even0 = npu_even_bytes(w0), even1 = npu_even_bytes(w1);
        first[0] = npu_add_pairs(x[0], even0, first[0]);
        first[1] = npu_add_pairs(x[0], even1, first[1]);
        second[0] = npu_add_pairs(x[2], even0, second[0]);
        second[1] = npu_add_pairs(x[2], even1, second[1]);
        const int32_t odd0 = npu_odd_bytes(w0), odd1 = npu_odd_bytes(w1);
        first[0] = npu_add_pairs(x[1], odd0, first[0]);
        first[1] = npu_add_pairs(x[1], odd1, first[1]);
        second[0] = npu_add_pairs(x[3], odd0, second[0]);
        second[1] = npu_add_pairs(x[3], odd1, second[1]);
        w += 2;
    } while ((x += 4) < end);
    sums[0] = first[0], sums[1] = first[1];
    sums[NPU_RUN] = second[0], sums[NPU_RUN + 1] = second[1];
}

/* The sums of four channels, from `channel` on, over the taps of a depthwise window. */
static __attribute__((noinline, unused)) void npu_m_taps(const int8_t *const *taps, int32_t count,
                                                         int32_t channel, const int8_t *weights,
                                                         int32_t stride, int32_t *sums) {
    const int8_t *const *const end = taps + count;
    int32_t a = 0, b = 0, c = 0, d = 0;
    do {
        const int32_t x = npu_word_at(*taps + channel), w = npu_word_at(weights);
        const int32_t x_even = npu_even_bytes(x), w_even = npu_even_bytes(w);
        const int32_t x_odd = npu_odd_bytes(x), w_odd = npu_odd_bytes(w);
        a += (int16_t)x_even * (int16_t)w_even;
        c += (x_even >> 16) * (w_even >> 16);
        b += (int16_t)x_odd * (int16_t)w_odd;
        d += (x_odd >> 16) * (w_odd >> 16);
        weights += stride;
    } while (++taps < end);
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

/* With the type's whole range for bounds, one instruction keeps to them. It stops at a factor of a
 * half or more. */
NPU_INLINE void npu_m_rescale_many(npu_m_channels *c, const npu_product *p) {
    const int32_t offset = 2 * p->output.zero_point + 1;
    if (p->bounds.low != INT8_MIN || p->bounds.high != INT8_MAX) return;
    for (int32_t shift; c->sums != c->end && (shift = ~*c->shifts) >= 0; c->shifts++) {
        const int32_t x = npu_high_product(*c->sums++ + *c->bias++, *c->multipliers++);
        *c->out++ = npu_half_to_byte(npu_add_saturating((x + (x >> 31)) >> shift, offset));
    }
}

NPU_INLINE void npu_m_add_many(npu_m_channels *c, const int8_t **residual, const npu_product *p) {
    (void)c, (void)residual, (void)p;
}

#endif
