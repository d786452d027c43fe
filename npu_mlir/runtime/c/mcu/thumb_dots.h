/* The int8 loop of lane_dots.h on a Cortex-M without the DSP extension, whose registers are too
 * few for a compiler to do it well. */
#ifndef NPU_THUMB_DOTS_H
#define NPU_THUMB_DOTS_H

#include "mcu/traits.h"

#if __ARM_ARCH_ISA_THUMB == 1
#define NPU_THUMB_PRODUCT(row, sum) "ldrsb r1, [" row ", r2]\n muls r1, r3, r1\n add " sum ", r1\n"

/* Multiplies one row by four others, given their ends, and stores the sums. It
 * needs all eight low registers, which a compiler never gives to a statement of assembly. */
static __attribute__((naked, noinline, unused)) void
npu_four_dots(__attribute__((unused)) const int8_t *end,
              __attribute__((unused)) const int8_t *const *ends,
              __attribute__((unused)) int32_t minus_depth, __attribute__((unused)) npu_i32 *sums) {
    /* clang-format off */
    __asm__(".syntax unified\n"
            "push {r4-r7, lr}\n mov r4, r8\n mov r5, r9\n push {r3-r5}\n ldm r1!, {r4-r7}\n"
            "movs r1, #0\n mov r8, r1\n mov r9, r1\n mov ip, r1\n mov lr, r1\n"
            "1: ldrsb r3, [r0, r2]\n"
            NPU_THUMB_PRODUCT("r4", "r8") NPU_THUMB_PRODUCT("r5", "r9")
            NPU_THUMB_PRODUCT("r6", "ip") NPU_THUMB_PRODUCT("r7", "lr")
            "adds r2, #1\n bne 1b\n"
            "mov r0, r8\n mov r1, r9\n mov r2, ip\n mov r3, lr\n"
            "pop {r4-r6}\n stm r4!, {r0-r3}\n mov r8, r5\n mov r9, r6\n pop {r4-r7, pc}");
    /* clang-format on */
}

NPU_TEMPLATE void npu_thumb_dots(const int8_t *const *x, int32_t pixels, const int8_t *weights,
                                 int32_t depth, int32_t channels, npu_i32 *sums) {
    for (int32_t c = 0; c < channels; c += 4) {
        const int8_t *const end = weights + (c + 1) * depth;
        const int8_t *const ends[] = {end, end + depth, end + 2 * depth, end + 3 * depth};
        for (int32_t i = 0; i < pixels; i++)
            npu_four_dots(x[i] + depth, ends, -depth, sums + i * NPU_CHANNELS + c);
    }
}
#else
#define NPU_NEXT(to, row) "ldrsb %[" to "], [%[" row "]], #1\n"
#define NPU_ADD_PRODUCT(sum, x) "mla %[" sum "], %[" x "], %[w], %[" sum "]\n"

/* clang-format off */
#define NPU_TWO_BY_TWO                                                                             \
    NPU_NEXT("u", "p") NPU_NEXT("v", "q")                                                          \
    NPU_NEXT("w", "r") NPU_ADD_PRODUCT("a", "u") NPU_ADD_PRODUCT("c", "v")                         \
    NPU_NEXT("w", "s") NPU_ADD_PRODUCT("b", "u") NPU_ADD_PRODUCT("d", "v")
#define NPU_ONE_BY_FOUR                                                                            \
    NPU_NEXT("u", "v")                                                                             \
    NPU_NEXT("w", "p") NPU_ADD_PRODUCT("a", "u") NPU_NEXT("w", "q") NPU_ADD_PRODUCT("b", "u")      \
    NPU_NEXT("w", "r") NPU_ADD_PRODUCT("c", "u") NPU_NEXT("w", "s") NPU_ADD_PRODUCT("d", "u")
/* clang-format on */

#define NPU_THUMB_LOOP(step)                                                                       \
    __asm__("1: .rept 4\n" step ".endr\n subs %[left], %[left], #4\n bne 1b"                       \
            : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [p] "+r"(p), [q] "+r"(q),        \
              [r] "+r"(r), [s] "+r"(s), [left] "+r"(left), [v] "+r"(v), [u] "=r"(u), [w] "=r"(w)   \
            :                                                                                      \
            : "cc", "memory")

NPU_TEMPLATE void npu_thumb_dots(const int8_t *const *x, int32_t pixels, const int8_t *weights,
                                 int32_t depth, int32_t channels, npu_i32 *sums) {
    for (int32_t i = 0; i < pixels; i += 2) {
        const int8_t *s = weights;
        npu_i32 *to = sums + i * NPU_CHANNELS, *const end = to + channels;
        do {
            int32_t a = 0, b = 0, c = 0, d = 0, left = depth, u, w;
            const int8_t *v = x[i], *p = pixels == 1 ? s : v;
            const int8_t *q = pixels == 1 ? p + depth : x[i + 1], *r = pixels == 1 ? q + depth : s;
            s = r + depth;
            if (pixels == 1) {
                NPU_THUMB_LOOP(NPU_ONE_BY_FOUR);
                to[0] = a, to[1] = b, to[2] = c, to[3] = d, to += 4;
            } else {
                NPU_THUMB_LOOP(NPU_TWO_BY_TWO);
                to[0] = a, to[1] = b, to[NPU_CHANNELS] = c, to[NPU_CHANNELS + 1] = d, to += 2;
            }
        } while (to != end);
    }
}
#endif

#endif
