/* AVX2 with FMA and F16C: 16 registers of 8 lanes. vector/avx_vnni.h adds the dot products. */
#ifndef NPU_AVX2_H
#define NPU_AVX2_H

#include "vector/x86.h"

#ifndef NPU_HAS_BYTE_DOT
#define NPU_ISA "avx2"
#define NPU_HAS_ISA npu_has_avx2
#define NPU_HAS_BYTE_DOT 0
#define NPU_HAS_BYTE_PAIRS 1
#endif
#define NPU_TARGET NPU_IEEE __attribute__((target("avx2,fma,f16c")))
#define NPU_LANES 8
#define NPU_HAS_FLOORED_FMA 1
#define NPU_FLOORS_BY_MODE
#define NPU_HAS_MASKS 0
#define NPU_TILE_VECTORS 2
#define NPU_TILE_PIXELS(vectors) ((vectors) == 2 ? 6 : 8)
#define NPU_OPAQUE(vector) __asm__("" : "+v"(vector))

#include "vector/x86_dots.h"

NPU_VECTOR npu_longs npu_even_products(npu_ints a, npu_ints b) {
    return (npu_longs)_mm256_mul_epi32((__m256i)a, (__m256i)b);
}

NPU_VECTOR npu_ints npu_odd_lanes(npu_ints x) {
    return (npu_ints)_mm256_shuffle_epi32((__m256i)x, 0xF5);
}

NPU_VECTOR npu_ints npu_high_halves(npu_longs even, npu_longs odd) {
    return (npu_ints)_mm256_blend_epi32((__m256i)npu_odd_lanes((npu_ints)even), (__m256i)odd, 0xAA);
}

NPU_VECTOR npu_ints npu_least(npu_ints a, npu_ints b) {
    return (npu_ints)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

NPU_VECTOR npu_ints npu_largest(npu_ints a, npu_ints b) {
    return (npu_ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

NPU_VECTOR npu_ints npu_largest_bytes(npu_ints a, npu_ints b) {
    return (npu_ints)_mm256_max_epi8((__m256i)a, (__m256i)b);
}

/* Each lane picks one of x by the low bits of its index. */
NPU_VECTOR npu_ints npu_pick_lanes(npu_ints x, npu_ints indices) {
    return (npu_ints)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)indices);
}

/* Each byte picks one of 16 by its low four bits, or is zero if its top bit is set. */
NPU_VECTOR npu_ints npu_pick_bytes(const void *sixteen, npu_ints indices) {
    return (npu_ints)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)sixteen)), (__m256i)indices);
}

NPU_VECTOR npu_ints npu_add_bytes_saturating(npu_ints a, npu_ints b) {
    return (npu_ints)_mm256_adds_epu8((__m256i)a, (__m256i)b);
}

/* a < b ? a : b, and a > b ? a : b, also for NaN. */
NPU_VECTOR npu_reals npu_least_reals(npu_reals a, npu_reals b) {
    return _mm256_min_ps(a, b);
}

NPU_VECTOR npu_reals npu_largest_reals(npu_reals a, npu_reals b) {
    return _mm256_max_ps(a, b);
}

NPU_VECTOR npu_ints npu_nearest(npu_reals x) {
    return (npu_ints)_mm256_cvtps_epi32(x);
}

NPU_VECTOR npu_reals npu_fma(npu_reals a, npu_reals b, npu_reals c) {
    return _mm256_fmadd_ps(a, b, c);
}

/* Its instructions cannot name a rounding, so the floors below need the thread's set downward.
 * Returns the mode to restore. */
NPU_VECTOR uint32_t npu_begin_floors(void) {
    const uint32_t mode = _mm_getcsr();
    _mm_setcsr((mode & ~_MM_ROUND_MASK) | _MM_ROUND_DOWN);
    return mode;
}

NPU_VECTOR void npu_end_floors(uint32_t mode) {
    _mm_setcsr(mode);
}

/* floor(x * slope + offset) */
NPU_VECTOR npu_ints npu_floor_of_line(npu_ints x, npu_reals slope, npu_reals offset) {
    x = npu_nearest(npu_fma(npu_to_reals(x), slope, offset));
    NPU_OPAQUE(x); /* one vector after the other, so that a full tile does not spill */
    return x;
}

/* floor(x * high + (x * low + nudge) + offset), where the nudge takes the sign of x. */
NPU_VECTOR npu_ints npu_floor_of_fine_line(npu_ints x, npu_reals high, npu_reals low,
                                           npu_reals nudge, npu_reals offset) {
    const npu_reals real = npu_to_reals(x), away = (npu_reals)((x & INT32_MIN) | (npu_ints)nudge);
    x = npu_nearest(npu_fma(real, high, npu_fma(real, low, away)) + offset);
    NPU_OPAQUE(x);
    return x;
}

NPU_VECTOR int npu_any_zero(npu_ints x) {
    return _mm256_movemask_ps((__m256)(x == 0)) != 0;
}

/* The loads and stores below touch only the first `count` elements, at most a vector's worth. */
NPU_VECTOR npu_ints npu_load_bytes(const void *from, int32_t count) {
    if (count == NPU_VECTOR_BYTES) return npu_load(from);
    const npu_ints lanes = npu_lane_numbers();
    uint32_t rest = 0;
    for (int32_t i = count - 1; i >= (count & ~3); i--)
        rest = rest << 8 | ((const uint8_t *)from)[i];
    return (npu_ints)_mm256_maskload_epi32((const int *)from, (__m256i)(lanes < count / 4)) |
           ((lanes == count / 4) & (int32_t)rest);
}

NPU_VECTOR void npu_store_bytes(void *to, npu_ints x, int32_t count) {
    if (count == NPU_VECTOR_BYTES) {
        npu_store(to, x);
        return;
    }
    uint8_t bytes[NPU_VECTOR_BYTES];
    int32_t done = 0;
    npu_store(bytes, x);
    NPU_UNROLLED(halvings, 5) {
        const int32_t size = 16 >> halvings;
        if (count & size) __builtin_memcpy((uint8_t *)to + done, bytes + done, size);
        done += count & size;
    }
}

NPU_VECTOR __m128i npu_load_half(const void *from, int32_t bytes) {
    if (bytes == 16) return _mm_loadu_si128((const __m128i *)from);
    if (bytes == 8) return _mm_loadl_epi64((const __m128i *)from);
    return _mm256_castsi256_si128((__m256i)npu_load_bytes(from, bytes));
}

NPU_VECTOR npu_ints npu_load_i8(const void *from, int32_t count) {
    return (npu_ints)_mm256_cvtepi8_epi32(npu_load_half(from, count));
}

NPU_VECTOR npu_ints npu_load_i16(const void *from, int32_t count) {
    return (npu_ints)_mm256_cvtepi16_epi32(npu_load_half(from, 2 * count));
}

NPU_VECTOR npu_reals npu_load_f16(const void *from, int32_t count) {
    return _mm256_cvtph_ps(npu_load_half(from, 2 * count));
}

NPU_VECTOR void npu_store_f16(void *to, npu_reals x, int32_t count) {
    const __m128i narrow = _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
    if (count == NPU_LANES)
        _mm_storeu_si128((__m128i *)to, narrow);
    else
        npu_store_bytes(to, (npu_ints)_mm256_castsi128_si256(narrow), 2 * (count & 7));
}

/* Up to 2 * NPU_LANES int8 values, as int16. */
NPU_VECTOR npu_ints npu_load_i8_as_pairs(const void *from, int32_t count) {
    return (npu_ints)_mm256_cvtepi8_epi16(npu_load_half(from, count));
}

NPU_VECTOR __m128i npu_narrowed(npu_ints x) {
    return _mm_packs_epi32(_mm256_castsi256_si128((__m256i)x),
                           _mm256_extracti128_si256((__m256i)x, 1));
}

/* These two saturate. */
NPU_VECTOR void npu_store_i8(void *to, npu_ints x, int32_t count) {
    const __m128i pairs = npu_narrowed(x), bytes = _mm_packs_epi16(pairs, pairs);
    if (count == NPU_LANES)
        _mm_storel_epi64((__m128i *)to, bytes);
    else
        npu_store_bytes(to, (npu_ints)_mm256_castsi128_si256(bytes), count & 7);
}

NPU_VECTOR void npu_store_i16(void *to, npu_ints x, int32_t count) {
    if (count == NPU_LANES)
        _mm_storeu_si128((__m128i *)to, npu_narrowed(x));
    else
        npu_store_bytes(to, (npu_ints)_mm256_castsi128_si256(npu_narrowed(x)), 2 * (count & 7));
}

/* These three work within each 16 bytes of a vector. */
NPU_VECTOR npu_ints npu_shuffle_bytes(npu_ints x, npu_ints indices) {
    return (npu_ints)_mm256_shuffle_epi8((__m256i)x, (__m256i)indices);
}

NPU_VECTOR void npu_interleave_shorts(npu_ints words[2], npu_ints low, npu_ints high) {
    words[0] = (npu_ints)_mm256_unpacklo_epi16((__m256i)low, (__m256i)high);
    words[1] = (npu_ints)_mm256_unpackhi_epi16((__m256i)low, (__m256i)high);
}

NPU_VECTOR npu_ints npu_narrow_to_shorts(const npu_ints x[2]) {
    return (npu_ints)_mm256_packs_epi32((__m256i)x[0], (__m256i)x[1]);
}

NPU_VECTOR npu_ints npu_shorts_between(npu_ints x, npu_ints low, npu_ints high) {
    return (npu_ints)_mm256_min_epi16(_mm256_max_epi16((__m256i)x, (__m256i)low), (__m256i)high);
}

/* Up to 2 * NPU_LANES int16 values, saturating. */
NPU_VECTOR void npu_store_pairs_as_i8(void *to, npu_ints x, int32_t count) {
    const __m128i bytes = _mm_packs_epi16(_mm256_castsi256_si128((__m256i)x),
                                          _mm256_extracti128_si256((__m256i)x, 1));
    if (count == 2 * NPU_LANES)
        _mm_storeu_si128((__m128i *)to, bytes);
    else
        npu_store_bytes(to, (npu_ints)_mm256_castsi128_si256(bytes), count & 15);
}

/* Transposes four vectors of bytes: word i of the result holds byte i of each. */
NPU_VECTOR void npu_interleave_bytes(npu_ints rows[4]) {
    const __m256i order = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    __m256i r[4];
    NPU_UNROLLED(i, 4) r[i] = _mm256_permutevar8x32_epi32((__m256i)rows[i], order);
    const __m256i low01 = _mm256_unpacklo_epi8(r[0], r[1]),
                  high01 = _mm256_unpackhi_epi8(r[0], r[1]);
    const __m256i low23 = _mm256_unpacklo_epi8(r[2], r[3]),
                  high23 = _mm256_unpackhi_epi8(r[2], r[3]);
    rows[0] = (npu_ints)_mm256_unpacklo_epi16(low01, low23);
    rows[1] = (npu_ints)_mm256_unpackhi_epi16(low01, low23);
    rows[2] = (npu_ints)_mm256_unpacklo_epi16(high01, high23);
    rows[3] = (npu_ints)_mm256_unpackhi_epi16(high01, high23);
}

/* A tile's width of whole vectors at once, saturating. */
NPU_VECTOR void npu_store_all_i8(void *to, const npu_ints x[NPU_TILE_VECTORS]) {
    const __m256i pairs = _mm256_packs_epi32((__m256i)x[0], (__m256i)x[1]);
    const __m128i bytes =
        _mm_packs_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    _mm_storeu_si128((__m128i *)to, _mm_shuffle_epi32(bytes, 0xD8));
}

#endif
