/* AVX-512: 32 registers of 16 lanes. vector/avx512_vnni.h adds the dot products. */
#ifndef NPU_AVX512_H
#define NPU_AVX512_H

#include "vector/x86.h"

#ifndef NPU_HAS_BYTE_DOT
#define NPU_ISA "avx512"
#define NPU_HAS_ISA npu_has_avx512
#define NPU_TARGET NPU_IEEE __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma,bmi2")))
#define NPU_HAS_BYTE_DOT 0
#define NPU_HAS_BYTE_PAIRS 1
#endif
#define NPU_LANES 16
#define NPU_HAS_FLOORED_FMA 1
#define NPU_HAS_MASKS 1
#define NPU_TILE_VECTORS 4
#define NPU_TILE_PIXELS(vectors) ((vectors) > 2 ? 6 : 8)
#define NPU_OPAQUE(vector) __asm__("" : "+v"(vector))

#include "vector/x86_dots.h"

NPU_VECTOR npu_longs npu_even_products(npu_ints a, npu_ints b) {
    return (npu_longs)_mm512_mul_epi32((__m512i)a, (__m512i)b);
}

NPU_VECTOR npu_ints npu_odd_lanes(npu_ints x) {
    return (npu_ints)_mm512_shuffle_epi32((__m512i)x, _MM_PERM_DDBB);
}

NPU_VECTOR npu_ints npu_high_halves(npu_longs even, npu_longs odd) {
    return (npu_ints)_mm512_mask_shuffle_epi32((__m512i)odd, 0x5555, (__m512i)even, _MM_PERM_DDBB);
}

NPU_VECTOR npu_ints npu_least(npu_ints a, npu_ints b) {
    return (npu_ints)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

NPU_VECTOR npu_ints npu_largest(npu_ints a, npu_ints b) {
    return (npu_ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

NPU_VECTOR npu_ints npu_largest_bytes(npu_ints a, npu_ints b) {
    return (npu_ints)_mm512_max_epi8((__m512i)a, (__m512i)b);
}

/* Each lane picks one of x by the low bits of its index. */
NPU_VECTOR npu_ints npu_pick_lanes(npu_ints x, npu_ints indices) {
    return (npu_ints)_mm512_permutexvar_epi32((__m512i)indices, (__m512i)x);
}

/* Each byte picks one of 16 by its low four bits, or is zero if its top bit is set. */
NPU_VECTOR npu_ints npu_pick_bytes(const void *sixteen, npu_ints indices) {
    return (npu_ints)_mm512_shuffle_epi8(
        _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)sixteen)), (__m512i)indices);
}

NPU_VECTOR npu_ints npu_add_bytes_saturating(npu_ints a, npu_ints b) {
    return (npu_ints)_mm512_adds_epu8((__m512i)a, (__m512i)b);
}

/* a < b ? a : b, and a > b ? a : b, also for NaN. */
NPU_VECTOR npu_reals npu_least_reals(npu_reals a, npu_reals b) {
    return _mm512_min_ps(a, b);
}

NPU_VECTOR npu_reals npu_largest_reals(npu_reals a, npu_reals b) {
    return _mm512_max_ps(a, b);
}

NPU_VECTOR npu_ints npu_nearest(npu_reals x) {
    return (npu_ints)_mm512_cvtps_epi32(x);
}

NPU_VECTOR npu_reals npu_fma(npu_reals a, npu_reals b, npu_reals c) {
    return _mm512_fmadd_ps(a, b, c);
}

/* floor(x * slope + offset), with every step rounded downward. In one piece, it keeps to its
 * register, so that a full tile does not spill. */
NPU_VECTOR npu_ints npu_floor_of_line(npu_ints x, npu_reals slope, npu_reals offset) {
    __asm__("vcvtdq2ps %0, %0\n\t"
            "vfmadd213ps %{rd-sae%}, %2, %1, %0\n\t"
            "vcvtps2dq %{rd-sae%}, %0, %0"
            : "+&v"(x)
            : "v"(slope), "v"(offset));
    return x;
}

/* Likewise floor(x * high + (x * low + nudge) + offset), where the nudge takes the sign of x. */
NPU_VECTOR npu_ints npu_floor_of_fine_line(npu_ints x, npu_reals high, npu_reals low,
                                           npu_reals nudge, npu_reals offset) {
    enum { A_OR_B_AND_C = 0xF8 };
    __m512i away = _mm512_ternarylogic_epi32((__m512i)nudge, (__m512i)x,
                                             _mm512_set1_epi32(INT32_MIN), A_OR_B_AND_C);
    __asm__("vcvtdq2ps %0, %0\n\t"
            "vfmadd231ps %{rd-sae%}, %3, %0, %1\n\t"
            "vfmadd213ps %{rd-sae%}, %1, %2, %0\n\t"
            "vaddps %{rd-sae%}, %4, %0, %0\n\t"
            "vcvtps2dq %{rd-sae%}, %0, %0"
            : "+&v"(x), "+&v"(away)
            : "v"(high), "v"(low), "v"(offset));
    return x;
}

NPU_VECTOR int npu_any_zero(npu_ints x) {
    return _mm512_testn_epi32_mask((__m512i)x, (__m512i)x) != 0;
}

/* The loads and stores below touch only the first `count` elements, at most a vector's worth. */
NPU_VECTOR npu_ints npu_load_bytes(const void *from, int32_t count) {
    if (count == NPU_VECTOR_BYTES) return npu_load(from);
    return (npu_ints)_mm512_maskz_loadu_epi8(_bzhi_u64(~0ull, count), from);
}

NPU_VECTOR void npu_store_bytes(void *to, npu_ints x, int32_t count) {
    if (count == NPU_VECTOR_BYTES)
        npu_store(to, x);
    else
        _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ull, count), (__m512i)x);
}

NPU_VECTOR npu_ints npu_load_i8(const void *from, int32_t count) {
    return (npu_ints)_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(_bzhi_u32(~0u, count), from));
}

NPU_VECTOR npu_ints npu_load_i16(const void *from, int32_t count) {
    return (npu_ints)_mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16(_bzhi_u32(~0u, count), from));
}

NPU_VECTOR npu_reals npu_load_f16(const void *from, int32_t count) {
    return _mm512_cvtph_ps(_mm256_maskz_loadu_epi16(_bzhi_u32(~0u, count), from));
}

NPU_VECTOR void npu_store_f16(void *to, npu_reals x, int32_t count) {
    _mm256_mask_storeu_epi16(to, _bzhi_u32(~0u, count),
                             _mm512_maskz_cvtps_ph((__mmask16)-1, x, _MM_FROUND_TO_NEAREST_INT));
}

/* Up to 2 * NPU_LANES int8 values, as int16. */
NPU_VECTOR npu_ints npu_load_i8_as_pairs(const void *from, int32_t count) {
    return (npu_ints)_mm512_cvtepi8_epi16(_mm256_maskz_loadu_epi8(_bzhi_u32(~0u, count), from));
}

/* These two saturate. */
NPU_VECTOR void npu_store_i8(void *to, npu_ints x, int32_t count) {
    const __m128i narrow = _mm512_cvtsepi32_epi8((__m512i)x);
    if (__builtin_constant_p(count) && count == NPU_LANES)
        _mm_storeu_si128((__m128i *)to, narrow);
    else
        _mm_mask_storeu_epi8(to, _bzhi_u32(~0u, count), narrow);
}

NPU_VECTOR void npu_store_i16(void *to, npu_ints x, int32_t count) {
    _mm256_mask_storeu_epi16(to, _bzhi_u32(~0u, count), _mm512_cvtsepi32_epi16((__m512i)x));
}

/* These three work within each 16 bytes of a vector. */
NPU_VECTOR npu_ints npu_shuffle_bytes(npu_ints x, npu_ints indices) {
    return (npu_ints)_mm512_shuffle_epi8((__m512i)x, (__m512i)indices);
}

NPU_VECTOR void npu_interleave_shorts(npu_ints words[2], npu_ints low, npu_ints high) {
    words[0] = (npu_ints)_mm512_unpacklo_epi16((__m512i)low, (__m512i)high);
    words[1] = (npu_ints)_mm512_unpackhi_epi16((__m512i)low, (__m512i)high);
}

NPU_VECTOR npu_ints npu_narrow_to_shorts(const npu_ints x[2]) {
    return (npu_ints)_mm512_packs_epi32((__m512i)x[0], (__m512i)x[1]);
}

NPU_VECTOR npu_ints npu_shorts_between(npu_ints x, npu_ints low, npu_ints high) {
    return (npu_ints)_mm512_min_epi16(_mm512_max_epi16((__m512i)x, (__m512i)low), (__m512i)high);
}

/* Up to 2 * NPU_LANES int16 values, saturating. */
NPU_VECTOR void npu_store_pairs_as_i8(void *to, npu_ints x, int32_t count) {
    _mm256_mask_storeu_epi8(to, _bzhi_u32(~0u, count), _mm512_cvtsepi16_epi8((__m512i)x));
}

/* Bytes cross the quarters of a vector only at a cost. The quick ways to spread 64 of them over
 * four vectors and to collect them again leave them in another order, which this gives or undoes.
 */
NPU_VECTOR npu_ints npu_swap_quarters(npu_ints bytes) {
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return (npu_ints)_mm512_permutexvar_epi32(order, (__m512i)bytes);
}

NPU_VECTOR npu_ints npu_narrow_in_quarters(const npu_ints x[4]) {
    return (npu_ints)_mm512_packs_epi16(_mm512_packs_epi32((__m512i)x[0], (__m512i)x[1]),
                                        _mm512_packs_epi32((__m512i)x[2], (__m512i)x[3]));
}

NPU_VECTOR void npu_interleave_in_quarters(npu_ints rows[4]) {
    const __m512i r[4] = {(__m512i)rows[0], (__m512i)rows[1], (__m512i)rows[2], (__m512i)rows[3]};
    const __m512i low01 = _mm512_unpacklo_epi8(r[0], r[1]),
                  high01 = _mm512_unpackhi_epi8(r[0], r[1]);
    const __m512i low23 = _mm512_unpacklo_epi8(r[2], r[3]),
                  high23 = _mm512_unpackhi_epi8(r[2], r[3]);
    rows[0] = (npu_ints)_mm512_unpacklo_epi16(low01, low23);
    rows[1] = (npu_ints)_mm512_unpackhi_epi16(low01, low23);
    rows[2] = (npu_ints)_mm512_unpacklo_epi16(high01, high23);
    rows[3] = (npu_ints)_mm512_unpackhi_epi16(high01, high23);
}

/* Transposes four vectors of bytes: word i of the result holds byte i of each. */
NPU_VECTOR void npu_interleave_bytes(npu_ints rows[4]) {
    NPU_UNROLLED(i, 4) rows[i] = npu_swap_quarters(rows[i]);
    npu_interleave_in_quarters(rows);
}

/* A tile's width of whole vectors at once, saturating. */
NPU_VECTOR void npu_store_all_i8(void *to, const npu_ints x[NPU_TILE_VECTORS]) {
    npu_store(to, npu_swap_quarters(npu_narrow_in_quarters(x)));
}

#endif
