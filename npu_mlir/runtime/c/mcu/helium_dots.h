/* The inner loops of lane_dots.h, with sixteen products an instruction. They are in assembly where
 * GCC would neither step the pointers in the loads nor use the loop instructions. */
#ifndef NPU_HELIUM_DOTS_H
#define NPU_HELIUM_DOTS_H

#include "mcu/helium_lanes.h"

#define npu_stage(x, pixels, depth, room, traits) ((void)(room))

/* A loop over `more` + 1 steps, of which the first starts the sums and the others add to them. */
#define NPU_STEPS(step) step("vmlav") "wls lr, %[more], 2f\n1:" step("vmlava") "le lr, 1b\n2:"

/* Loads and products alternate, so that the core runs them side by side. */
/* clang-format off */
#define NPU_BYTES_OF_ONE(dot)                                                                      \
    "vldrb.8 q0, [%[x]], #16\n vldrb.8 q1, [%[w]], #16\n" dot ".s8 %[a], q0, q1\n"                 \
    "vldrb.8 q2, [%[w]], #16\n" dot ".s8 %[b], q0, q2\n"
#define NPU_BYTES_OF_TWO(dot)                                                                      \
    "vldrb.8 q0, [%[x]], #16\n vldrb.8 q1, [%[w]], #16\n" dot ".s8 %[a], q0, q1\n"                 \
    "vldrb.8 q3, [%[y]], #16\n" dot ".s8 %[c], q3, q1\n"                                           \
    "vldrb.8 q2, [%[w]], #16\n" dot ".s8 %[b], q0, q2\n" dot ".s8 %[d], q3, q2\n"
#define NPU_HALF_OF_ONE(dot, step)                                                                 \
    "vldrh.16 q0, [%[x]], #16\n vldrb.s16 q2, [%[w], #16]\n" dot ".s16 %[b], q0, q2\n"             \
    "vldrb.s16 q1, [%[w]], #" step "\n" dot ".s16 %[a], q0, q1\n"
#define NPU_HALF_OF_TWO(dot, step)                                                                 \
    NPU_HALF_OF_ONE(dot, step)                                                                     \
    "vldrh.16 q3, [%[y]], #16\n" dot ".s16 %[c], q3, q1\n" dot ".s16 %[d], q3, q2\n"
#define NPU_HALVES_OF_ONE(dot) NPU_HALF_OF_ONE(dot, "8") NPU_HALF_OF_ONE("vmlava", "24")
#define NPU_HALVES_OF_TWO(dot) NPU_HALF_OF_TWO(dot, "8") NPU_HALF_OF_TWO("vmlava", "24")
/* clang-format on */

#define NPU_DOTS(step)                                                                             \
    __asm__(NPU_STEPS(step)                                                                        \
            : [a] "=&Te"(a), [b] "=&Te"(b), [c] "=&Te"(c), [d] "=&Te"(d), [x] "+&r"(x),            \
              [y] "+&r"(y), [w] "+&l"(w)                                                           \
            : [more] "r"(more)                                                                     \
            : "q0", "q1", "q2", "q3", "lr", "memory")

NPU_TEMPLATE void npu_dense_dots(const int8_t *const *inputs, int32_t pixels, const int8_t *weights,
                                 int32_t depth, int32_t channels, npu_i32 *sums, int32_t size) {
    const int32_t more = (depth >> 4) - 1;
    for (int32_t i = 0; i < pixels; i += 2) {
        const int8_t *const first = inputs[i], *const second = inputs[i + (pixels > 1)];
        const int8_t *w = weights;
        npu_i32 *to = sums + i * NPU_CHANNELS, *const end = to + channels;
        do {
            const int8_t *x = first, *y = second;
            int32_t a, b, c, d;
            if (size == 1 && pixels == 1) NPU_DOTS(NPU_BYTES_OF_ONE);
            if (size == 1 && pixels != 1) NPU_DOTS(NPU_BYTES_OF_TWO);
            if (size != 1 && pixels == 1) NPU_DOTS(NPU_HALVES_OF_ONE);
            if (size != 1 && pixels != 1) NPU_DOTS(NPU_HALVES_OF_TWO);
            to[0] = a, to[1] = b;
            if (pixels > 1) to[NPU_CHANNELS] = c, to[NPU_CHANNELS + 1] = d;
        } while ((to += 2) < end);
    }
}

/* The offsets of the inputs that a unit's values meet come to q0, and the values to q1. */
/* clang-format off */
#define NPU_UNIT                                                                                   \
    "ldr %[fields], [%[w]], #4\n vdup.32 q0, %[fields]\n vshl.u8 q0, q0, %q[shifts]\n"             \
    "vldrb.8 q1, [%[w]], #16\n vsli.8 q0, %q[groups], #2\n"                                        \
    "vadd.i8 %q[groups], %q[groups], %q[eight]\n"
#define NPU_WIDE_UNIT                                                                              \
    NPU_UNIT "vmovlt.u8 q3, q0\n vmovlb.u8 q0, q0\n vmovlt.s8 q4, q1\n vmovlb.s8 q1, q1\n"
#define NPU_GATHER(dot, sum, x) "vldrb.u8 q2, [%[" x "], q0]\n" dot ".s8 %[" sum "], q2, q1\n"
#define NPU_WIDE_GATHER(dot, sum, x)                                                               \
    "vldrh.u16 q2, [%[" x "], q0, uxtw #1]\n" dot ".s16 %[" sum "], q2, q1\n"                      \
    "vldrh.u16 q2, [%[" x "], q3, uxtw #1]\n vmlava.s16 %[" sum "], q2, q4\n"
#define NPU_FOUR(gather, dot)                                                                      \
    gather(dot, "a", "x0") gather(dot, "b", "x1") gather(dot, "c", "x2") gather(dot, "d", "x3")
#define NPU_UNIT_OF_ONE(dot) NPU_UNIT NPU_GATHER(dot, "a", "x0")
#define NPU_UNIT_OF_FOUR(dot) NPU_UNIT NPU_FOUR(NPU_GATHER, dot)
#define NPU_WIDE_UNIT_OF_ONE(dot) NPU_WIDE_UNIT NPU_WIDE_GATHER(dot, "a", "x0")
#define NPU_WIDE_UNIT_OF_FOUR(dot) NPU_WIDE_UNIT NPU_FOUR(NPU_WIDE_GATHER, dot)
/* clang-format on */

#define NPU_SPARSE_DOTS(step, ...)                                                                 \
    __asm__(NPU_STEPS(step)                                                                        \
            : [a] "=&Te"(a), [b] "=&Te"(b), [c] "=&Te"(c), [d] "=&Te"(d), [w] "+&r"(weights),      \
              [fields] "=&r"(fields), [groups] "+&w"(groups)                                       \
            : [x0] "r"(x0), [x1] "r"(x1), [x2] "r"(x2), [x3] "r"(x3), [more] "r"(more),            \
              [shifts] "w"(shifts), [eight] "w"(eight)                                             \
            : "q0", "q1", "q2", "lr", __VA_ARGS__)

NPU_TEMPLATE void npu_sparse_dots(const int8_t *const *x, int32_t pixels, const int8_t *weights,
                                  int32_t depth, int32_t channels, npu_i32 *sums, int32_t size) {
    static const int8_t lanes[2][16] = {
        {0, 0, 0, 0, -2, -2, -2, -2, -4, -4, -4, -4, -6, -6, -6, -6},
        {0, 2, 4, 6, 0, 2, 4, 6, 1, 3, 5, 7, 1, 3, 5, 7}};
    const int8x16_t shifts = vldrbq_s8(lanes[0]), first = vldrbq_s8(lanes[1]),
                    eight = vdupq_n_s8(8);
    const int8_t *const x0 = x[0], *const x1 = x[pixels / 4], *const x2 = x[pixels / 2],
                        *const x3 = x[pixels - 1];
    const int32_t more = (depth >> 5) - 1;
    for (const npu_i32 *const end = sums + channels; sums != end; sums++) {
        int8x16_t groups = first;
        int32_t a, b, c, d, fields;
        if (size == 1 && pixels == 1) NPU_SPARSE_DOTS(NPU_UNIT_OF_ONE, "memory");
        if (size == 1 && pixels != 1) NPU_SPARSE_DOTS(NPU_UNIT_OF_FOUR, "memory");
        if (size != 1 && pixels == 1) NPU_SPARSE_DOTS(NPU_WIDE_UNIT_OF_ONE, "q3", "q4", "memory");
        if (size != 1 && pixels != 1) NPU_SPARSE_DOTS(NPU_WIDE_UNIT_OF_FOUR, "q3", "q4", "memory");
        sums[0] = a;
        if (pixels > 1)
            sums[NPU_CHANNELS] = b, sums[2 * NPU_CHANNELS] = c, sums[3 * NPU_CHANNELS] = d;
    }
}

NPU_TEMPLATE void npu_expand_codes(int8_t *to, const int8_t *codes, const int8_t *factors,
                                   uint32_t count, int has_factors) {
    for (uint32_t left = count / 64; left; left--) {
        NPU_UNROLL(2)
        for (int32_t i = 0; i < 2; i++) {
            const int8x16_t both = vldrbq_s8(codes + 16 * i);
            const int8x16_t low = vshrq_n_s8(vshlq_n_s8(both, 4), 4), high = vshrq_n_s8(both, 4);
            vstrbq_s8(to + 16 * i, has_factors ? vmulq_n_s8(low, factors[i]) : low);
            vstrbq_s8(to + 32 + 16 * i, has_factors ? vmulq_n_s8(high, factors[2 + i]) : high);
        }
        to += 64, codes += 32, factors += 4 * has_factors;
    }
}

/* The even channels' sums are in q0, and the odd ones' in q1. */
#define NPU_TAP(load)                                                                              \
    "ldr %[x], [%[taps]], #4\n add %[x], %[offset]\n" load " q2, [%[x]]\n"                         \
    "vldrh.16 q3, [%[w]], #16\n"
#define NPU_ADD_TAP(load)                                                                          \
    NPU_TAP(load)                                                                                  \
    "vmullb.s16 q4, q2, q3\n vadd.i32 q0, q0, q4\n"                                                \
    "vmullt.s16 q4, q2, q3\n vadd.i32 q1, q1, q4\n"
#define NPU_TAPS(load, repeat, end)                                                                \
    __asm__ volatile(                                                                              \
        NPU_TAP(load) "vmullb.s16 q0, q2, q3\n vmullt.s16 q1, q2, q3\n" repeat NPU_ADD_TAP(load)   \
            end "vst20.32 {q0, q1}, [%[sums]]\n vst21.32 {q0, q1}, [%[sums]]"                      \
        : [x] "=&l"(x), [taps] "+&r"(taps), [w] "+&r"(weights)                                     \
        : [offset] "r"(channel * size), [more] "r"(count - 1), [sums] "r"(sums)                    \
        : "q0", "q1", "q2", "q3", "q4", "lr", "memory")

NPU_TEMPLATE void npu_tap_dots(const int8_t *const *taps, int32_t count, int32_t channel,
                               const npu_i16 *weights, npu_i32 *sums, int32_t size) {
    const int is_nine = __builtin_constant_p(count) && count == 9;
    const int8_t *x;
    if (size == 1 && is_nine) NPU_TAPS("vldrb.s16", ".rept 8\n", ".endr\n");
    if (size != 1 && is_nine) NPU_TAPS("vldrh.16", ".rept 8\n", ".endr\n");
    if (size == 1 && !is_nine) NPU_TAPS("vldrb.s16", "wls lr, %[more], 2f\n1:", "le lr, 1b\n2:");
    if (size != 1 && !is_nine) NPU_TAPS("vldrh.16", "wls lr, %[more], 2f\n1:", "le lr, 1b\n2:");
}

#endif
