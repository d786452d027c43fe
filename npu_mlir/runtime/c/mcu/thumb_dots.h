/* The int8 loop of lane_dots.h on a Cortex-M without the DSP extension, whose registers are too
 * few for a compiler to do it well. */
#ifndef NPU_THUMB_DOTS_H
#define NPU_THUMB_DOTS_H

#include "mcu/traits.h"

#if __ARM_ARCH_ISA_THUMB == 1
#define NPU_THUMB_PRODUCT(row, sum) "ldrsb r1, [" row ", r2]\n muls r1, r3, r1\n add " sum ", r1\n"

/* Multiplies one row by four others, given their ends, and stores the sums. It needs all eight low
 * registers, which a compiler never gives to a statement of assembly, so it saves four itself. */
NPU_TEMPLATE void npu_four_dots(const int8_t *end, const int8_t *const *ends, int32_t depth,
                                npu_i32 *sums) {
    register const void *r0 __asm__("r0") = end, *r1 __asm__("r1") = ends;
    register int32_t r2 __asm__("r2") = -depth;
    register void *r3 __asm__("r3") = sums;
    /* clang-format off */
    __asm__ volatile(".syntax unified\n push {r3-r7}\n ldm r1!, {r4-r7}\n"
                     "movs r1, #0\n mov r8, r1\n mov r10, r1\n mov ip, r1\n mov lr, r1\n"
                     "1: ldrsb r3, [r0, r2]\n"
                     NPU_THUMB_PRODUCT("r4", "r8") NPU_THUMB_PRODUCT("r5", "r10")
                     NPU_THUMB_PRODUCT("r6", "ip") NPU_THUMB_PRODUCT("r7", "lr")
                     "adds r2, #1\n bne 1b\n"
                     "mov r0, r8\n mov r1, r10\n mov r2, ip\n mov r3, lr\n"
                     "pop {r4}\n stm r4!, {r0-r3}\n pop {r4-r7}"
                     : "+l"(r0), "+l"(r1), "+l"(r2), "+l"(r3)
                     :
                     : "r8", "r10", "ip", "lr", "cc", "memory");
    /* clang-format on */
}

NPU_TEMPLATE void npu_thumb_dots(const int8_t *const *x, int32_t pixels, const int8_t *weights,
                                 int32_t depth, int32_t channels, npu_i32 *sums) {
    for (int32_t c = 0; c < channels; c += 4) {
        const int8_t *const end = weights + (c + 1) * depth;
        const int8_t *const ends[] = {end, end + depth, end + 2 * depth, end + 3 * depth};
        for (int32_t i = 0; i < pixels; i++)
            npu_four_dots(x[i] + depth, ends, depth, sums + i * NPU_CHANNELS + c);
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
