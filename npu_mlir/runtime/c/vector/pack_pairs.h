/* Writes a block's filters for pairs.h. */
#ifndef NPU_VECTOR_PACK_PAIRS_H
#define NPU_VECTOR_PACK_PAIRS_H

#include "vector/layout.h"
#include "vector/pairing.h"

#if NPU_HAS_BYTE_PAIRS
enum { NPU_SHUFFLED_WORDS = NPU_SHUFFLED_VECTORS * NPU_LANES };

/* The doubles, or the single words, of a segment. */
typedef struct {
    int32_t count, places[NPU_SHUFFLED_WORDS];
    int8_t weights[NPU_SHUFFLED_WORDS][NPU_BUNDLE][4];
} npu_steps_of_words;

/* A bundle while it is written, with its open segment. */
typedef struct {
    uint8_t *to;
    int32_t lanes, vectors, sources[NPU_SHUFFLED_VECTORS];
    uint8_t shuffles[NPU_SHUFFLED_VECTORS][2][NPU_VECTOR_BYTES];
    npu_steps_of_words steps[2];
    npu_weight_sums *sums;
} npu_bundler;

/* At worst no input has a partner, and each vector of them is shuffled twice. */
NPU_INLINE int64_t npu_most_paired_bytes(const npu_layout *l, int32_t count) {
    const int64_t vectors = 2 * (int64_t)l->runs * npu_vectors_for(l->run_words);
    const int64_t segments = vectors / (NPU_SHUFFLED_VECTORS - 1) + 1;
    const int64_t bundle = vectors * (2 * NPU_VECTOR_BYTES + 4) + segments * 2 * NPU_VECTOR_BYTES +
                           2 * (int64_t)l->packed.words * (4 * NPU_BUNDLE + 4);
    return NPU_VECTOR_BYTES + npu_divide_up(count, NPU_BUNDLE) * bundle;
}

NPU_INLINE uint8_t *npu_append(uint8_t *to, const void *from, size_t bytes) {
    return (uint8_t *)__builtin_memcpy(to, from, bytes) + bytes;
}

NPU_INLINE void npu_close_segment(npu_bundler *b, int is_last) {
    const npu_segment head = {b->vectors, b->steps[0].count, b->steps[1].count, is_last};
    uint8_t *to = npu_append(npu_append(b->to, &head, sizeof head), b->sources, 4 * b->vectors);
    for (int i = 0; i < 2; i++) to = npu_append(to, b->steps[i].places, 4 * b->steps[i].count);
    to = npu_append(b->to + npu_segment_head_bytes(head), b->shuffles,
                    b->vectors * sizeof *b->shuffles);
    for (int i = 0; i < 2; i++)
        for (int32_t word = 0; word < (2 - i) * b->steps[i].count; word++)
            to = npu_append(to, b->steps[i].weights[word], 4 * b->lanes);
    b->to = to, b->vectors = b->steps[0].count = b->steps[1].count = 0;
}

/* A complement is 255 less the input, which the start makes up for. */
NPU_INLINE void npu_add_pick(npu_bundler *b, int8_t weights[NPU_BUNDLE][4], int32_t byte,
                             const int8_t input[NPU_BUNDLE], int complements) {
    for (int32_t i = 0; i < NPU_BUNDLE; i++) {
        weights[i][byte] = (int8_t)(complements ? -input[i] : input[i]);
        b->sums[i].complemented += complements * input[i];
    }
}

/* Adds the group at so many bytes into the newest vector. Its words past four go to the next. */
NPU_VECTOR int32_t npu_add_group(npu_bundler *b, npu_group group, int32_t start) {
    static const int8_t none[NPU_BUNDLE] = {0};
    const npu_pairing pairing = npu_find_pairing(group);
    for (int32_t word = 0; word < pairing.words; word++) {
        const int is_single = word >= 2 * pairing.doubles;
        const int32_t vector = b->vectors + word / 4, at = start + word % 4 * 4;
        npu_steps_of_words *steps = b->steps + is_single;
        if (is_single || word % 2 == 0)
            steps->places[steps->count++] = vector * NPU_PAIRED_PIXELS * NPU_VECTOR_BYTES + at;
        const int32_t slot = is_single ? steps->count - 1 : 2 * (steps->count - 1) + word % 2;
        for (int32_t i = 0; i < 4; i++) {
            const uint8_t pick = pairing.picks[4 * word + i];
            b->shuffles[vector][0][at + i] = pick / 2 % NPU_GROUP;
            b->shuffles[vector][1][at + i] = pick % 2 ? 0xFF : 0;
            npu_add_pick(b, steps->weights[slot], i, pick == NPU_NO_INPUT ? none : group[pick / 2],
                         pick % 2);
        }
    }
    return (pairing.words + 3) / 4;
}

NPU_VECTOR void npu_add_run(npu_bundler *b, const npu_layout *l, int32_t run, npu_span channels) {
    npu_weight_run sources[NPU_BUNDLE];
    for (int32_t c = channels.begin; c < channels.end; c++)
        sources[c - channels.begin] = npu_weights_of_run(l, c, run);
    for (int32_t first = 0; first < 4 * l->run_words; first += NPU_VECTOR_BYTES) {
        int32_t used = 0;
        if (b->vectors + 2 > NPU_SHUFFLED_VECTORS) npu_close_segment(b, 0);
        __builtin_memset(b->shuffles + b->vectors, 0, 2 * sizeof *b->shuffles);
        for (int32_t start = 0; start < NPU_VECTOR_BYTES; start += NPU_GROUP) {
            npu_group group = {{0}};
            for (int32_t c = 0; c < channels.end - channels.begin; c++) {
                const int32_t k = first + start - sources[c].place;
                for (int32_t i = npu_max(-k, 0); i < npu_min(sources[c].count - k, NPU_GROUP); i++)
                    group[i][c] = (int8_t)npu_take_weight(l, b->sums + c, sources[c].first + k + i);
            }
            used = npu_max(used, npu_add_group(b, group, start));
        }
        for (; used > 0; used--)
            b->sources[b->vectors++] = npu_word_offset(l, run * l->run_words) + first;
    }
}

/* Returns their size. */
NPU_OUTLINED int32_t npu_pack_pairs(const npu_layout *l, const npu_block *block, uint8_t *filters,
                                    npu_weight_sums sums[NPU_SLICE]) {
    npu_bundles head = {0, {0}};
    npu_bundler b;
    b.to = filters + NPU_VECTOR_BYTES, b.vectors = b.steps[0].count = b.steps[1].count = 0;
    for (int32_t i = 0; i < block->count; i += NPU_BUNDLE) {
        const int32_t count = npu_min(block->count - i, NPU_BUNDLE), first = block->channel + i;
        head.bundles[i / NPU_BUNDLE] = (int32_t)(b.to - filters);
        b.lanes = npu_vectors_for(count) * NPU_LANES, b.sums = sums + i;
        for (int32_t run = 0; run < l->runs; run++)
            npu_add_run(&b, l, run, (npu_span){first, first + count});
        npu_close_segment(&b, 1);
    }
    head.bytes = (int32_t)(b.to - filters);
    npu_append(filters, &head, sizeof head);
    return head.bytes;
}
#endif

#endif
