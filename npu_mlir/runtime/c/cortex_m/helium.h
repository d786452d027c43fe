/* Cortex-M55 and M85: sixteen 8-bit products an instruction. Elsewhere, plain C stands in. */
#ifndef NPU_HELIUM_H
#define NPU_HELIUM_H

#include "kernels/product.h"

/* The outputs that one pass over a patch gives, and the weights of each that it takes at a time. */
enum { NPU_M_PIXELS = 1, NPU_M_CHANNELS = 4, NPU_M_DEPTH = 16 };
enum { NPU_M_LANES = 8 }; /* the channels that a depthwise step takes */

NPU_INLINE const void *npu_m_stage(const int8_t *patch, int32_t depth, int32_t pixel, void *room) {
    (void)depth, (void)pixel, (void)room;
    return patch;
}

#ifdef __ARM_FEATURE_MVE
#define NPU_M_HAS_RESCALE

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

/* npu_rescale of `fours` times four sums. Taking one off a negative value makes its ties round
 * down. */
NPU_INLINE void npu_m_rescale(int8_t *out, const int32_t *sums, const int32_t *bias,
                              const int32_t *multipliers, const int8_t *shifts, int32_t fours,
                              const npu_product *p) {
    __asm__ volatile(
        "vmov.i32 q3, #0\n vdup.32 q4, %[low]\n vdup.32 q5, %[high]\n"
        "dls lr, %[fours]\n"
        "1: vldrw.32 q0, [%[sums]], #16\n vldrw.32 q1, [%[bias]], #16\n vadd.i32 q0, q0, q1\n"
        "vldrb.s32 q1, [%[shifts]], #4\n"
        "vmax.s32 q2, q1, q3\n vqshl.s32 q0, q0, q2\n"
        "vldrw.32 q2, [%[multipliers]], #16\n vqrdmulh.s32 q0, q0, q2\n"
        "vand q2, q0, q1\n vshr.s32 q2, q2, #31\n vqadd.s32 q0, q0, q2\n"
        "vmin.s32 q1, q1, q3\n vrshl.s32 q0, q0, q1\n"
        "vqadd.s32 q0, q0, %[zero]\n vmax.s32 q0, q0, q4\n vmin.s32 q0, q0, q5\n"
        "vstrb.32 q0, [%[out]], #4\n"
        "le lr, 1b"
        : [out] "+&l"(out), [shifts] "+&l"(shifts), [sums] "+&r"(sums), [bias] "+&r"(bias),
          [multipliers] "+&r"(multipliers)
        : [fours] "r"(fours), [zero] "r"(p->output.zero_point), [low] "r"(p->bounds.low),
          [high] "r"(p->bounds.high)
        : "q0", "q1", "q2", "q3", "q4", "q5", "lr", "memory");
}
#else
NPU_INLINE void npu_m_dots(const void *patch, const void *weights, int32_t depth, int32_t *sums) {
    const int8_t *x = patch, *w = weights;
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
