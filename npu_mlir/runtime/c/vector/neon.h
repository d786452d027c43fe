/* AArch64's NEON: 32 registers of 4 lanes. vector/neon_dot.h adds the dot-product extension. */
#ifndef NPU_NEON_H
#define NPU_NEON_H

#ifndef __aarch64__
#error "these kernels are for AArch64; emit the model on this machine, or for the target portable"
#endif

#include "npu_kernel.h"

#include <arm_neon.h>

#ifndef NPU_HAS_BYTE_DOT
#define NPU_ISA "neon"
#define NPU_HAS_ISA npu_has_neon
#define NPU_TARGET
#define NPU_HAS_BYTE_DOT 0
#define NPU_HAS_NARROW_DOT 1
#endif
#define NPU_LANES 4
#define NPU_BYTE_OFFSET 0
#define NPU_HAS_FLOORED_FMA 0
#define NPU_HAS_MASKS 0
#define NPU_TILE_VECTORS 4
#define NPU_TILE_PIXELS(vectors) ((vectors) > 2 ? 6 : 8)
#define NPU_OPAQUE(vector) __asm__("" : "+w"(vector))

#include "vector/lanes.h"

NPU_VECTOR npu_ints npu_dot_pairs(npu_ints sums, npu_ints a, npu_ints b) {
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return vaddq_s32(sums,
                     vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
}

#if NPU_HAS_NARROW_DOT
/* It adds the products by twos in int16, which holds them unless both weights are -128. */
NPU_VECTOR npu_ints npu_dot_bytes(npu_ints sums, npu_ints inputs, npu_ints weights) {
    int16x8_t low, high;
    __asm__("smull %1.8h, %3.8b, %4.8b\n\t"
            "smull2 %2.8h, %3.16b, %4.16b\n\t"
            "addp %1.8h, %1.8h, %2.8h\n\t"
            "sadalp %0.4s, %1.8h"
            : "+w"(sums), "=&w"(low), "=&w"(high)
            : "w"(inputs), "w"(weights));
    return sums;
}
#endif

NPU_VECTOR npu_reals npu_fma(npu_reals a, npu_reals b, npu_reals c) {
    return vfmaq_f32(c, a, b);
}

NPU_VECTOR npu_ints npu_dot_reals(npu_ints sums, npu_ints a, npu_ints b) {
    return (npu_ints)npu_fma((npu_reals)a, (npu_reals)b, (npu_reals)sums);
}

NPU_VECTOR npu_longs npu_even_products(npu_ints a, npu_ints b) {
    return (npu_longs)vmull_s32(vmovn_s64((int64x2_t)a), vmovn_s64((int64x2_t)b));
}

NPU_VECTOR npu_ints npu_odd_lanes(npu_ints x) {
    return vtrn2q_s32(x, x);
}

NPU_VECTOR npu_ints npu_high_halves(npu_longs even, npu_longs odd) {
    return vtrn2q_s32((int32x4_t)even, (int32x4_t)odd);
}

NPU_VECTOR npu_ints npu_least(npu_ints a, npu_ints b) {
    return vminq_s32(a, b);
}

NPU_VECTOR npu_ints npu_largest(npu_ints a, npu_ints b) {
    return vmaxq_s32(a, b);
}

NPU_VECTOR npu_ints npu_largest_bytes(npu_ints a, npu_ints b) {
    return (npu_ints)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
}

/* Each lane picks one of x by the low bits of its index. */
NPU_VECTOR npu_ints npu_pick_lanes(npu_ints x, npu_ints indices) {
    return (npu_ints)vqtbl1q_u8((uint8x16_t)x,
                                (uint8x16_t)((indices & 3) * 0x04040404 + 0x03020100));
}

/* Each byte picks one of 16 by its low four bits, or is zero if its top bit is set. */
NPU_VECTOR npu_ints npu_pick_bytes(const void *sixteen, npu_ints indices) {
    return (npu_ints)vqtbl1q_u8(vld1q_u8((const uint8_t *)sixteen),
                                vandq_u8((uint8x16_t)indices, vdupq_n_u8(0x8F)));
}

NPU_VECTOR npu_ints npu_add_bytes_saturating(npu_ints a, npu_ints b) {
    return (npu_ints)vqaddq_u8((uint8x16_t)a, (uint8x16_t)b);
}

/* a < b ? a : b, and a > b ? a : b, also for NaN. */
NPU_VECTOR npu_reals npu_least_reals(npu_reals a, npu_reals b) {
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

NPU_VECTOR npu_reals npu_largest_reals(npu_reals a, npu_reals b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

NPU_VECTOR npu_ints npu_nearest(npu_reals x) {
    return vcvtnq_s32_f32(x);
}

NPU_VECTOR int npu_any_zero(npu_ints x) {
    return vminvq_u32((uint32x4_t)x) == 0;
}

/* Copies fewer than 16 bytes, in pieces whose sizes are constants. */
NPU_VECTOR void npu_copy_few(void *to, const void *from, int32_t count) {
    NPU_UNROLLED(halvings, 4) {
        const int32_t size = 8 >> halvings, done = count & (16 - 2 * size);
        if (count & size)
            __builtin_memcpy((uint8_t *)to + done, (const uint8_t *)from + done, size);
    }
}

/* The loads and stores below touch only the first `count` elements, at most a vector's worth. */
NPU_VECTOR npu_ints npu_load_bytes(const void *from, int32_t count) {
    if (count == NPU_VECTOR_BYTES) return npu_load(from);
    npu_ints x = {0};
    npu_copy_few(&x, from, count);
    return x;
}

NPU_VECTOR void npu_store_bytes(void *to, npu_ints x, int32_t count) {
    if (count == NPU_VECTOR_BYTES)
        npu_store(to, x);
    else
        npu_copy_few(to, &x, count);
}

NPU_VECTOR npu_reals npu_load_f16(const void *from, int32_t count) {
    return vcvt_f32_f16(vget_low_f16((float16x8_t)npu_load_bytes(from, 2 * (count & 7))));
}

NPU_VECTOR void npu_store_f16(void *to, npu_reals x, int32_t count) {
    const float16x4_t narrow = vcvt_f16_f32(x);
    npu_store_bytes(to, (npu_ints)vcombine_f16(narrow, narrow), 2 * (count & 7));
}

/* Up to 2 * NPU_LANES int8 values, as int16. */
NPU_VECTOR npu_ints npu_load_i8_as_pairs(const void *from, int32_t count) {
    return (npu_ints)vmovl_s8(vget_low_s8((int8x16_t)npu_load_bytes(from, count & 15)));
}

NPU_VECTOR npu_ints npu_load_i8(const void *from, int32_t count) {
    return vmovl_s16(vget_low_s16((int16x8_t)npu_load_i8_as_pairs(from, count)));
}

NPU_VECTOR npu_ints npu_load_i16(const void *from, int32_t count) {
    return vmovl_s16(vget_low_s16((int16x8_t)npu_load_bytes(from, 2 * (count & 7))));
}

NPU_VECTOR int16x8_t npu_narrowed(npu_ints x) {
    return vcombine_s16(vqmovn_s32(x), vdup_n_s16(0));
}

/* These two saturate. */
NPU_VECTOR void npu_store_i8(void *to, npu_ints x, int32_t count) {
    npu_store_bytes(to, (npu_ints)vcombine_s8(vqmovn_s16(npu_narrowed(x)), vdup_n_s8(0)),
                    count & 7);
}

NPU_VECTOR void npu_store_i16(void *to, npu_ints x, int32_t count) {
    npu_store_bytes(to, (npu_ints)npu_narrowed(x), 2 * (count & 7));
}

NPU_VECTOR void npu_interleave_shorts(npu_ints words[2], npu_ints low, npu_ints high) {
    words[0] = (npu_ints)vzip1q_s16((int16x8_t)low, (int16x8_t)high);
    words[1] = (npu_ints)vzip2q_s16((int16x8_t)low, (int16x8_t)high);
}

NPU_VECTOR npu_ints npu_narrow_to_shorts(const npu_ints x[2]) {
    return (npu_ints)vqmovn_high_s32(vqmovn_s32(x[0]), x[1]);
}

NPU_VECTOR npu_ints npu_shorts_between(npu_ints x, npu_ints low, npu_ints high) {
    return (npu_ints)vminq_s16(vmaxq_s16((int16x8_t)x, (int16x8_t)low), (int16x8_t)high);
}

/* Up to 2 * NPU_LANES int16 values, saturating. */
NPU_VECTOR void npu_store_pairs_as_i8(void *to, npu_ints x, int32_t count) {
    npu_store_bytes(to, (npu_ints)vcombine_s8(vqmovn_s16((int16x8_t)x), vdup_n_s8(0)), count & 15);
}

NPU_VECTOR npu_ints npu_narrow_in_quarters(const npu_ints x[4]) {
    return (npu_ints)vqmovn_high_s16(vqmovn_s16((int16x8_t)npu_narrow_to_shorts(x)),
                                     (int16x8_t)npu_narrow_to_shorts(x + 2));
}

/* A tile's width of whole vectors at once, saturating. */
NPU_VECTOR void npu_store_all_i8(void *to, const npu_ints x[NPU_TILE_VECTORS]) {
    npu_store(to, npu_narrow_in_quarters(x));
}

#endif
