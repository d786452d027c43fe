/* Products of bytes without their dot product. vpmaddubsw adds them by twos in 16 bits, and
 * saturates. So a tile first shuffles each 16 bytes of its inputs, and complements some, in the way
 * that pack_pairs.h found for a bundle of 16 output channels. Then no sum of two can saturate, and
 * mostly not even that of a double: two words whose products are added before they are widened. */
#ifndef NPU_VECTOR_PAIRS_H
#define NPU_VECTOR_PAIRS_H

#include "vector/tile.h"

#if NPU_HAS_BYTE_PAIRS
enum {
    NPU_BUNDLE = 16,
    NPU_DOUBLE_BYTES = 10 * NPU_BUNDLE, /* about, with its share of the rest */
    NPU_BUNDLE_VECTORS = NPU_BUNDLE / NPU_LANES,
    NPU_SLICE_BUNDLES = NPU_SLICE / NPU_BUNDLE,
    NPU_PAIRED_PIXELS = NPU_LANES == 16 ? NPU_MOST_PIXELS : NPU_FEW_PIXELS,
    NPU_SHUFFLED_VECTORS = 1024 / NPU_VECTOR_BYTES /* of a pixel, at a time */
};

/* A block's filters start with this. */
typedef struct {
    int32_t bytes, bundles[NPU_SLICE_BUNDLES];
} npu_bundles;

/* A bundle is a series of these. Each is followed by where its vectors lie in the window, and where
 * its doubles and single words lie once shuffled. Then come, aligned, the order and the complements
 * of each vector, and the weights. */
typedef struct {
    int32_t vectors, doubles, singles, is_last;
} npu_segment;

NPU_INLINE int32_t npu_segment_head_bytes(npu_segment s) {
    return npu_whole_vectors((int32_t)sizeof s + 4 * (s.vectors + s.doubles + s.singles));
}

typedef npu_ints npu_shuffled[NPU_SHUFFLED_VECTORS][NPU_PAIRED_PIXELS];

/* How far a tile has come through a bundle, and in fetching its share of the next block's. */
typedef struct {
    const npu_i32 *places;
    const npu_ints *data;
    uintptr_t ahead, pace;
} npu_cursor;

NPU_VECTOR void npu_shuffle_inputs(npu_shuffled to, npu_cursor *at, const npu_chunk *chunk,
                                   npu_tiling t, int32_t first, int32_t vectors) {
    for (int32_t k = 0; k < vectors; k++, at->data += 2) {
        const uint8_t *from = chunk->input + *at->places++;
        const npu_ints order = npu_load(at->data), complements = npu_load(at->data + 1);
        NPU_UNROLLED(i, t.pixels)
            to[k][i] =
                npu_shuffle_bytes(npu_load(from + chunk->windows[first + i]), order) ^ complements;
    }
}

NPU_VECTOR void npu_add_safe_words(npu_tile sums, npu_shuffled shuffled, npu_cursor *at,
                                   npu_tiling t, int32_t steps, int words) {
    for (const npu_i32 *const end = at->places + steps; at->places < end; at->places++) {
        const uint8_t *from = (const uint8_t *)shuffled + *at->places;
        npu_ints weights[NPU_BUNDLE_VECTORS], inputs[2];
        __asm__("" : "+r"(from)); /* one address, and constant distances from it */
        NPU_UNROLLED(v, t.vectors) weights[v] = npu_load(at->data + v);
        if (words == 2) __builtin_prefetch((const void *)(at->ahead += at->pace), 0, 2);
        NPU_UNROLLED(i, t.pixels) {
            NPU_UNROLLED(k, words)
                inputs[k] = npu_splat(((const npu_stored_word *)from)[i * NPU_LANES + k]);
            NPU_UNROLLED(v, t.vectors)
                sums[i][v] = words == 1 ? npu_dot_safe_word(sums[i][v], inputs[0], weights[v])
                                        : npu_dot_safe_words(sums[i][v], inputs, weights[v],
                                                             at->data + t.vectors + v);
        }
        at->data += words * t.vectors;
    }
}

NPU_VECTOR void npu_run_paired_tile(const npu_chunk *chunk, int vectors, int pixels, int32_t first,
                                    uintptr_t ahead) {
    const npu_tiling t = {NPU_FOUR_BYTES, 0, 0, vectors, pixels};
    npu_shuffled shuffled;
    npu_tile sums;
    npu_segment segment;
    npu_cursor at = {NULL, (const npu_ints *)chunk->filters, ahead,
                     npu_share_of(chunk, pixels, NPU_DOUBLE_BYTES)};
    NPU_UNROLLED(i, pixels)
        NPU_UNROLLED(v, vectors) sums[i][v] = npu_constant(chunk, v, NPU_START);
    do {
        segment = *(const npu_segment *)at.data;
        at.places = (const npu_i32 *)((const npu_segment *)at.data + 1);
        at.data = (const npu_ints *)((const uint8_t *)at.data + npu_segment_head_bytes(segment));
        npu_shuffle_inputs(shuffled, &at, chunk, t, first, segment.vectors);
        npu_add_safe_words(sums, shuffled, &at, t, segment.doubles, 2);
        npu_add_safe_words(sums, shuffled, &at, t, segment.singles, 1);
    } while (!segment.is_last);
    npu_end_tile(sums, chunk, t, first);
}

/* The bundles of a block take turns on the same pixels. */
NPU_VECTOR void npu_run_bundles(const npu_chunk *block, int vectors, int pixels, int32_t first) {
    const npu_bundles *head = (const npu_bundles *)block->filters;
    const int32_t bundles = NPU_SLICE_BUNDLES == 1 ? 1 : block->vectors;
    for (int32_t i = 0; i < bundles; i++) {
        const int32_t end = i + 1 < bundles ? head->bundles[i + 1] : head->bytes;
        npu_chunk bundle = *block;
        bundle.filters += head->bundles[i], bundle.data += i, bundle.sums += i;
        bundle.count = npu_min(block->count - i * NPU_BUNDLE, NPU_BUNDLE);
        if (bundle.out) bundle.out = (int8_t *)bundle.out + i * NPU_BUNDLE;
        npu_run_paired_tile(&bundle, vectors, pixels, first,
                            (uintptr_t)bundle.filters + head->bytes +
                                npu_share_of(block, first, end - head->bundles[i]));
    }
}

NPU_VECTOR void npu_run_paired_tiles(const npu_chunk *given, int vectors) {
    npu_chunk copy = *given; /* which no store can change */
    const int32_t full = NPU_PAIRED_PIXELS, few = NPU_FEW_PIXELS, end = copy.pixels.end;
    int32_t at = copy.pixels.begin;
    if (NPU_SLICE_BUNDLES == 1) copy.vectors = vectors;
    for (; full > few && at + full <= end; at += full) npu_run_bundles(&copy, vectors, full, at);
    for (; at + few <= end; at += few) npu_run_bundles(&copy, vectors, few, at);
    for (; at < end; at++) npu_run_bundles(&copy, vectors, 1, at);
}

NPU_OUTLINED void npu_sum_paired_chunk(const npu_chunk *chunk) {
    if (NPU_BUNDLE_VECTORS == 1 || chunk->vectors == 1)
        npu_run_paired_tiles(chunk, 1);
    else
        npu_run_paired_tiles(chunk, NPU_BUNDLE_VECTORS);
}
#endif

#endif
