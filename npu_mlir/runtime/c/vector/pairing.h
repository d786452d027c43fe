/* Finds an order for 16 inputs in which pairs.h cannot saturate, for 16 output channels.
 *
 * Inputs are at most 255, so a sum of products fits int16 if its positive weights add up to at most
 * 128, and its negative ones too. An input that is complemented has its weights negated. A search
 * in depth puts the inputs in fours, the heaviest first. It puts those that are left in pairs, and
 * the rare one that has no partner alone. */
#ifndef NPU_VECTOR_PAIRING_H
#define NPU_VECTOR_PAIRING_H

#include "vector/pairs.h"

#if NPU_HAS_BYTE_PAIRS
enum { NPU_GROUP = 16, NPU_NO_INPUT = 0x80, NPU_PAIRING_TESTS = 4000 };

/* For each input, the weights of each channel. */
typedef int8_t npu_group[NPU_GROUP][NPU_BUNDLE];

/* Each byte of the shuffled words picks twice an input's number, plus one to complement it. The
 * doubles come first. */
typedef struct {
    int32_t words, doubles;
    uint8_t picks[2 * NPU_GROUP];
} npu_pairing;

/* Picks number the inputs by their weight here, and sets of them are bits. A load is a pick's
 * positive weights and then its negative ones. */
typedef struct {
    __m256i loads[2 * NPU_GROUP];
    uint8_t inputs[NPU_GROUP], path[NPU_GROUP], best[NPU_GROUP];
    uint32_t picks;
    int32_t size, placed, tests;
} npu_search;

NPU_INLINE uint32_t npu_without_input(uint32_t picks, int pick) {
    return picks & ~(3u << (pick & ~1));
}

NPU_VECTOR __m256i npu_room_beside(const npu_search *s, int pick) {
    return _mm256_sub_epi8(_mm256_set1_epi8(-128), s->loads[pick]);
}

NPU_VECTOR uint32_t npu_fitting(npu_search *s, uint32_t picks, __m256i room) {
    uint32_t fitting = 0;
    for (; picks; picks &= picks - 1, s->tests--) {
        const __m256i excess = _mm256_subs_epu8(s->loads[__builtin_ctz(picks)], room);
        fitting |= picks & -picks & -(uint32_t)_mm256_testz_si256(excess, excess);
    }
    return fitting;
}

/* Extends a path of so many picks from those `left`. The sum that is open has `room`, and may take
 * the `candidates`. Returns whether the search is over. */
NPU_OUTLINED int npu_extend_path(npu_search *s, int32_t length, uint32_t left, uint32_t candidates,
                                 __m256i room) {
    if (!(length & (s->size - 1))) {
        if (length > s->placed) s->placed = length, __builtin_memcpy(s->best, s->path, NPU_GROUP);
        if (!left) return 1;
        const int first = s->path[length++] = (uint8_t)__builtin_ctz(left);
        candidates = left = npu_without_input(left, first);
        room = npu_room_beside(s, first);
    }
    for (candidates = npu_fitting(s, candidates, room); candidates; candidates &= candidates - 1) {
        const int pick = s->path[length] = (uint8_t)__builtin_ctz(candidates);
        if (s->tests < 0 || npu_extend_path(s, length + 1, npu_without_input(left, pick),
                                            npu_without_input(candidates, pick),
                                            _mm256_sub_epi8(room, s->loads[pick])))
            return 1;
    }
    return 0;
}

/* Returns how many picks of `best` form whole sums of this size. */
NPU_VECTOR int32_t npu_find_sums(npu_search *s, uint32_t picks, int32_t size) {
    s->size = size, s->placed = 0, s->tests = size == 4 ? NPU_PAIRING_TESTS : NPU_PAIRING_TESTS / 8;
    npu_extend_path(s, 0, picks, 0, _mm256_setzero_si256());
    return s->placed;
}

/* Inputs with no weights only fill the last word. -128 cannot be negated. */
NPU_VECTOR void npu_start_search(npu_search *s, npu_group group) {
    int32_t keys[NPU_GROUP], used = 0;
    for (int32_t i = 0; i < NPU_GROUP; i++) {
        const __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)group[i]));
        int32_t squares[8];
        _mm256_storeu_si256((__m256i *)squares, _mm256_madd_epi16(wide, wide));
        keys[i] = i;
        for (int lane = 0; lane < 8; lane++) keys[i] += squares[lane] * NPU_GROUP;
        used += keys[i] >= NPU_GROUP;
    }
    s->picks = 0;
    for (int32_t i = 0; i < NPU_GROUP; i++) {
        const __m128i weights = _mm_loadu_si128((const __m128i *)group[i]),
                      zero = _mm_setzero_si128();
        const __m128i up = _mm_max_epi8(weights, zero), down = _mm_sub_epi8(up, weights);
        int32_t rank = 0;
        for (int32_t other = 0; other < NPU_GROUP; other++) rank += keys[other] > keys[i];
        s->inputs[rank] = (uint8_t)i;
        s->loads[2 * rank] = _mm256_inserti128_si256(_mm256_castsi128_si256(up), down, 1);
        s->loads[2 * rank + 1] = _mm256_inserti128_si256(_mm256_castsi128_si256(down), up, 1);
        if (rank < (used + 3) / 4 * 4) s->picks |= (_mm_movemask_epi8(down) ? 1u : 3u) << 2 * rank;
    }
}

/* Follows the doubles with the other picks, by twos. */
NPU_VECTOR void npu_pair_the_rest(npu_pairing *pairing, npu_search *s, uint32_t left) {
    int32_t length = 8 * pairing->doubles;
    for (int32_t i = 0, placed = npu_find_sums(s, left, 2); i < placed; i++)
        left = npu_without_input(left, pairing->picks[length++] = s->best[i]);
    for (; left; length += 2) {
        const int first = pairing->picks[length] = (uint8_t)__builtin_ctz(left);
        left = npu_without_input(left, first);
        const uint32_t partners = npu_fitting(s, left, npu_room_beside(s, first));
        if (partners)
            left = npu_without_input(left,
                                     pairing->picks[length + 1] = (uint8_t)__builtin_ctz(partners));
    }
    pairing->words = (length + 3) / 4;
}

/* A double has one sum of four in the lower halves of its words, and another in the upper. */
NPU_VECTOR npu_pairing npu_pairing_with(npu_search *s, int32_t doubles) {
    static const uint8_t places[8] = {0, 1, 4, 5, 2, 3, 6, 7};
    npu_pairing pairing = {0, doubles, {0}};
    uint32_t left = s->picks;
    __builtin_memset(pairing.picks, NPU_NO_INPUT, sizeof pairing.picks);
    for (int32_t i = 0; i < 8 * doubles; i++)
        left = npu_without_input(left, pairing.picks[i / 8 * 8 + places[i % 8]] = s->best[i]);
    npu_pair_the_rest(&pairing, s, left);
    return pairing;
}

NPU_OUTLINED npu_pairing npu_find_pairing(npu_group group) {
    npu_search s;
    npu_start_search(&s, group);
    npu_pairing pairing = npu_pairing_with(&s, npu_find_sums(&s, s.picks, 4) / 8);
    if (pairing.doubles && pairing.words > NPU_GROUP / 4) {
        const npu_pairing plain = npu_pairing_with(&s, 0);
        if (plain.words < pairing.words) pairing = plain;
    }
    for (uint8_t *pick = pairing.picks; pick < pairing.picks + 4 * pairing.words; pick++)
        if (*pick != NPU_NO_INPUT) *pick = (uint8_t)(2 * s.inputs[*pick / 2] + *pick % 2);
    return pairing;
}
#endif

#endif
