/* The inner loop of every convolution: a tile of pixels by vectors, summed in registers. */
#ifndef NPU_VECTOR_TILE_H
#define NPU_VECTOR_TILE_H

#include "vector/band.h"

/* Every field is a constant where it is used, so that the loops over a tile unroll. */
typedef struct {
    int word, depthwise, vectors;
} npu_tiling;

NPU_VECTOR npu_ints npu_dot(int word, npu_ints sums, npu_ints inputs, npu_ints weights) {
#if NPU_HAS_BYTE_DOT
    if (word == NPU_FOUR_BYTES) return npu_dot_bytes(sums, inputs, weights);
#endif
    return word == NPU_ONE_REAL ? npu_dot_reals(sums, inputs, weights)
                                : npu_dot_pairs(sums, inputs, weights);
}

NPU_VECTOR void npu_sum_tile(const npu_chunk *chunk, npu_tiling t, int32_t first, int pixels) {
    const npu_packed *packed = chunk->band->packed;
    const npu_i32 *offset = (const npu_i32 *)((const uint8_t *)packed + packed->offsets);
    const npu_i32 *const end = offset + packed->words;
    const uint8_t *filters = chunk->data + t.vectors * NPU_CONSTANTS * NPU_VECTOR_BYTES;
    const uint8_t *windows[NPU_TILE_PIXELS(1)];
    npu_ints sums[NPU_TILE_PIXELS(1)][NPU_TILE_VECTORS], weights[NPU_TILE_VECTORS];
    NPU_UNROLLED(i, pixels) {
        windows[i] = chunk->input + chunk->band->windows[first + i];
        __asm__("" : "+r"(windows[i])); /* or GCC splits the sum up again, inside the loop */
        NPU_UNROLLED(v, t.vectors) sums[i][v] = npu_constant(chunk, v, NPU_START);
    }
    do {
        NPU_UNROLLED(v, t.vectors) weights[v] = npu_load(filters + v * NPU_VECTOR_BYTES);
        filters += t.vectors * NPU_VECTOR_BYTES;
        NPU_UNROLLED(i, pixels) {
            const uint8_t *at = windows[i] + *offset;
            const npu_ints inputs =
                t.depthwise ? npu_load(at) : npu_splat(*(const npu_stored_word *)at);
            NPU_UNROLLED(v, t.vectors) sums[i][v] = npu_dot(t.word, sums[i][v], inputs, weights[v]);
        }
    } while (++offset < end);
    npu_ints *to = chunk->sums + (first - chunk->pixels.begin) * t.vectors;
    NPU_UNROLLED(i, pixels) {
        NPU_UNROLLED(v, t.vectors) *to++ = sums[i][v];
    }
}

NPU_VECTOR void npu_sum_tiles(const npu_chunk *given, int word, int depthwise, int vectors) {
    const npu_chunk chunk = *given;
    const npu_tiling t = {word, depthwise, vectors};
    const int full = NPU_TILE_PIXELS(vectors);
    int32_t at = chunk.pixels.begin;
    for (; at + full <= chunk.pixels.end; at += full) npu_sum_tile(&chunk, t, at, full);
    for (; at + 3 <= chunk.pixels.end; at += 3) npu_sum_tile(&chunk, t, at, 3);
    for (; at < chunk.pixels.end; at++) npu_sum_tile(&chunk, t, at, 1);
}

NPU_VECTOR void npu_sum_filters(const npu_chunk *chunk, int word) {
    switch (chunk->vectors) {
    case 1: npu_sum_tiles(chunk, word, 0, 1); break;
    case 2: npu_sum_tiles(chunk, word, 0, 2); break;
#if NPU_TILE_VECTORS == 4
    case 3: npu_sum_tiles(chunk, word, 0, 3); break;
    case 4: npu_sum_tiles(chunk, word, 0, 4); break;
#endif
    }
}

#endif
