/* Cortex-M55 and M85: sixteen 8-bit products an instruction. Elsewhere, plain C stands in. */
#ifndef NPU_HELIUM_H
#define NPU_HELIUM_H

#include "cortex_m/channels.h"

/* The outputs that one pass over a patch gives, and the weights of each that it takes at a time. */
enum { NPU_M_PIXELS = 1, NPU_M_CHANNELS = 4, NPU_M_DEPTH = 16 };
enum { NPU_M_LANES = 8 }; /* the channels that a depthwise step takes */

NPU_INLINE const void *npu_m_stage(const int8_t *patch, int32_t depth, int32_t pixel, void *room) {
    (void)depth, (void)pixel, (void)room;
    return patch;
}

#ifdef __ARM_FEATURE_MVE

NPU_INLINE void npu_m_copy(int8_t *to, const int8_t *from, int32_t count) {
    __asm__ volatile("dlstp.8 lr, %[count]\n"
                     "1: vldrb.8 q0, [%[from]], #16\n vstrb.8 q0, [%[to]], #16\n"
                     "letp lr, 1b"
                     : [to] "+&r"(to), [from] "+&r"(from)
                     : [count] "r"(count)
                     : "q0", "lr", "memory");
}

/* Sixteen inputs against the weights of four channels, by an instruction that starts or adds. */
#define NPU_M_STEP(dot)                                                                            \
    "vldrb.8 q0, [%[x]], #16\n"                                                                    \
    "vldrb.8 q1, [%[w]], #16\n" dot " %[a], q0, q1\n"                                              \
    "vldrb.8 q1, [%[w]], #16\n" dot " %[b], q0, q1\n"                                              \
    "vldrb.8 q1, [%[w]], #16\n" dot " %[c], q0, q1\n"                                              \
    "vldrb.8 q1, [%[w]], #16\n" dot " %[d], q0, q1\n"

/* As intrinsics, GCC neither steps the pointers in the loads nor uses the loop instructions. */
NPU_INLINE void npu_m_dots(const void *patch, const void *weights, int32_t depth, int32_t *sums) {
    int32_t a, b, c, d;
    __asm__(NPU_M_STEP("vmlav.s8") "wls lr, %[more], 2f\n1:" NPU_M_STEP("vmlava.s8") "le lr, 1b\n2:"
            : [a] "=&Te"(a), [b] "=&Te"(b), [c] "=&Te"(c), [d] "=&Te"(d), [x] "+&r"(patch),
              [w] "+&r"(weights)
            : [more] "r"(depth / NPU_M_DEPTH - 1)
            : "q0", "q1", "lr", "memory");
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

/* The sums of eight channels, from `channel` on, over the taps of a depthwise window. */
NPU_INLINE void npu_m_taps(const int8_t *const *taps, int32_t count, int32_t channel,
                           const int8_t *weights, int32_t stride, int32_t *sums) {
    const int8_t *pixel;
    __asm__ volatile(
        "vmov.i32 q0, #0\n vmov.i32 q1, #0\n" /* the even and the odd channels */
        "dls lr, %[count]\n"
        "1: ldr %[x], [%[taps]], #4\n add %[x], %[channel]\n"
        "vldrb.s16 q2, [%[x]]\n vldrb.s16 q3, [%[w]]\n add %[w], %[stride]\n"
        "vmullb.s16 q4, q2, q3\n vadd.i32 q0, q0, q4\n"
        "vmullt.s16 q4, q2, q3\n vadd.i32 q1, q1, q4\n"
        "le lr, 1b\n"
        "vst20.32 {q0, q1}, [%[sums]]\n vst21.32 {q0, q1}, [%[sums]]"
        : [x] "=&l"(pixel), [w] "+&l"(weights), [taps] "+&r"(taps)
        : [count] "r"(count), [channel] "r"(channel), [stride] "r"(stride), [sums] "r"(sums)
        : "q0", "q1", "q2", "q3", "q4", "lr", "memory");
}

/* npu_rescale of q0 by the shifts in q1 and the multipliers that come to q2, with zeros in q3.
 * Taking one off
 * a negative value makes its ties round down. */
#define NPU_M_RESCALE(load_multipliers)                                                            \
    "vmax.s32 q2, q1, q3\n vqshl.s32 q0, q0, q2\n" load_multipliers "vqrdmulh.s32 q0, q0, q2\n"    \
    "vand q2, q0, q1\n vshr.s32 q2, q2, #31\n vqadd.s32 q0, q0, q2\n"                              \
    "vmin.s32 q1, q1, q3\n vrshl.s32 q0, q0, q1\n"

/* The next four sums, with their biases, rescaled. */
#define NPU_M_PRODUCTS                                                                             \
    "vldrw.32 q0, [%[sums]], #16\n vldrw.32 q1, [%[bias]], #16\n vadd.i32 q0, q0, q1\n"            \
    "vldrb.s32 q1, [%[shifts]], #4\n" NPU_M_RESCALE("vldrw.32 q2, [%[multipliers]], #16\n")

/* Of a local copy: at -O0, each operand behind a pointer would take a second register. */
#define NPU_M_MOVING(c)                                                                            \
    [out] "+&l"(c.out), [shifts] "+&l"(c.shifts), [sums] "+&r"(c.sums), [bias] "+&r"(c.bias),      \
        [multipliers] "+&r"(c.multipliers)

/* The loops below end with a part of a vector, and so take all the channels. */
NPU_INLINE void npu_m_rescale_many(npu_m_channels *c, const npu_product *p) {
    npu_m_channels at = *c;
    int32_t n = c->end - c->sums;
    __asm__ volatile("vmov.i32 q3, #0\n dlstp.32 lr, %[n]\n"
                     "ldr %[n], [%[p], %[low]]\n vdup.32 q4, %[n]\n"
                     "ldr %[n], [%[p], %[high]]\n vdup.32 q5, %[n]\n"
                     "ldr %[n], [%[p], %[zero]]\n"
                     "1:" NPU_M_PRODUCTS
                     "vqadd.s32 q0, q0, %[n]\n vmax.s32 q0, q0, q4\n vmin.s32 q0, q0, q5\n"
                     "vstrb.32 q0, [%[out]], #4\n"
                     "letp lr, 1b"
                     : [n] "+&r"(n), NPU_M_MOVING(at)
                     : [p] "r"(p), [zero] "i"(offsetof(npu_product, output.zero_point)),
                       [low] "i"(offsetof(npu_product, bounds.low)),
                       [high] "i"(offsetof(npu_product, bounds.high))
                     : "q0", "q1", "q2", "q3", "q4", "q5", "lr", "memory");
    c->sums = c->end;
}

/* Registers are too few for the numbers of an add, so each is fetched from a table, in turn.
 * Two operands ask for high registers, or at -O0 GCC runs out of low ones. */
#define NPU_M_NEXT "ldr %[n], [%[next]], #4\n"
#define NPU_M_SPLAT(vector) NPU_M_NEXT "vdup.32 " vector ", %[n]\n"
#define NPU_M_BY_FACTOR NPU_M_SPLAT("q1") NPU_M_RESCALE(NPU_M_SPLAT("q2"))
#define NPU_M_BOUNDED                                                                              \
    NPU_M_SPLAT("q1") "vmax.s32 q0, q0, q1\n" NPU_M_SPLAT("q1") "vmin.s32 q0, q0, q1\n"

NPU_INLINE void npu_m_add_many(npu_m_channels *c, const int8_t **residual, const npu_product *p) {
    const npu_residual *r = &p->residual;
    const npu_alignment *a = &r->alignment;
    /* clang-format off */
    const int32_t numbers[] = {
        r->low - r->zero_point, r->high - r->zero_point, a->left_shift,
        a->lhs.shift, a->lhs.multiplier,
        r->tensor.zero_point, a->left_shift, a->rhs.shift, a->rhs.multiplier,
        a->output.shift, a->output.multiplier, p->output.zero_point, p->bounds.low, p->bounds.high};
    const int32_t *next = numbers;
    const int8_t *other = *residual;
    npu_m_channels at = *c;
    int32_t n = c->end - c->sums;
    __asm__ volatile(
        "vmov.i32 q3, #0\n dlstp.32 lr, %[n]\n"
        "1:" NPU_M_PRODUCTS NPU_M_BOUNDED NPU_M_NEXT "vshl.s32 q0, %[n]\n"
        NPU_M_BY_FACTOR "vorr q4, q0, q0\n"
        "vldrb.s32 q0, [%[other]], #4\n" NPU_M_NEXT "vsub.i32 q0, q0, %[n]\n"
        NPU_M_NEXT "vshl.s32 q0, %[n]\n" NPU_M_BY_FACTOR "vadd.i32 q0, q0, q4\n"
        NPU_M_BY_FACTOR NPU_M_NEXT "vqadd.s32 q0, q0, %[n]\n" NPU_M_BOUNDED
        "vstrb.32 q0, [%[out]], #4\n sub %[next], %[size]\n"
        "letp lr, 1b"
        : [other] "+&l"(other), [next] "+&h"(next), [n] "+&h"(n), NPU_M_MOVING(at)
        : [size] "i"(sizeof numbers)
        : "q0", "q1", "q2", "q3", "q4", "lr", "memory");
    /* clang-format on */
    c->sums = c->end;
}
#else
NPU_INLINE void npu_m_copy(int8_t *to, const int8_t *from, int32_t count) {
    __builtin_memcpy(to, from, (size_t)count);
}

NPU_INLINE void npu_m_rescale_many(npu_m_channels *c, const npu_product *p) {
    (void)c, (void)p;
}

NPU_INLINE void npu_m_add_many(npu_m_channels *c, const int8_t **residual, const npu_product *p) {
    (void)c, (void)residual, (void)p;
}

NPU_INLINE void npu_m_dots(const void *patch, const void *weights, int32_t depth, int32_t *sums) {
    const int8_t *x = (const int8_t *)patch, *w = (const int8_t *)weights;
    sums[0] = sums[1] = sums[2] = sums[3] = 0;
    for (int32_t k = 0; k < depth; k += NPU_M_DEPTH)
        for (int32_t i = 0; i < 4 * NPU_M_DEPTH; i++)
            sums[i / NPU_M_DEPTH] += x[k + i % NPU_M_DEPTH] * *w++;
}

NPU_INLINE void npu_m_taps(const int8_t *const *taps, int32_t count, int32_t channel,
                           const int8_t *weights, int32_t stride, int32_t *sums) {
    for (int32_t i = 0; i < NPU_M_LANES; i++) sums[i] = 0;
    for (int32_t tap = 0; tap < count; tap++)
        for (int32_t i = 0; i < NPU_M_LANES; i++)
            sums[i] += taps[tap][channel + i] * weights[tap * stride + i];
}
#endif

#endif
