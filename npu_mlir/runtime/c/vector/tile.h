/* The inner loop of every convolution: a tile of pixels by vectors, summed in registers. */
#ifndef NPU_VECTOR_TILE_H
#define NPU_VECTOR_TILE_H

#include "vector/band.h"
#include "vector/floored.h"

/* Every field is a constant where it is used, so that the loops over a tile unroll. */
typedef struct {
    int word, depthwise, narrow, vectors, pixels;
} npu_tiling;

typedef npu_ints npu_tile[NPU_TILE_PIXELS(1)][NPU_TILE_VECTORS];

NPU_VECTOR npu_ints npu_dot(int word, npu_ints sums, npu_ints inputs, npu_ints weights) {
#if NPU_HAS_BYTE_DOT
    if (word == NPU_FOUR_BYTES) return npu_dot_bytes(sums, inputs, weights);
#endif
    return word == NPU_ONE_REAL ? npu_dot_reals(sums, inputs, weights)
                                : npu_dot_pairs(sums, inputs, weights);
}

NPU_VECTOR void npu_sum_tile(npu_tile sums, const npu_chunk *chunk, npu_tiling t, int32_t first) {
    const uint8_t *filters = chunk->filters;
    const npu_i32 *offset = chunk->offsets;
    const uint8_t *windows[NPU_TILE_PIXELS(1)];
    npu_ints weights[NPU_TILE_VECTORS];
    /* Full tiles take turns to fetch half of the next block's weights from main memory. */
    const int fetches = !t.depthwise && t.vectors * t.pixels >= 4 * NPU_TILE_VECTORS &&
                        t.vectors > NPU_TILE_VECTORS / 2;
    const ptrdiff_t words = chunk->offsets_end - offset;
    const npu_ints *ahead =
        (const npu_ints *)filters + (t.vectors + (uint32_t)first / t.pixels % 2 * 2) * words;
    NPU_UNROLLED(i, t.pixels) {
        windows[i] = chunk->input + chunk->windows[first + i];
        __asm__("" : "+r"(windows[i])); /* or GCC splits the sum up again, inside the loop */
        NPU_UNROLLED(v, t.vectors) sums[i][v] = npu_constant(chunk, v, NPU_START);
    }
    do {
        NPU_UNROLLED(v, t.vectors) {
            weights[v] =
                t.narrow ? npu_load_i8_as_pairs(filters, 2 * NPU_LANES) : npu_load(filters);
            filters += NPU_VECTOR_BYTES >> t.narrow;
        }
        NPU_UNROLLED(line, 2 * fetches) __builtin_prefetch(ahead++, 0, 2);
        NPU_UNROLLED(i, t.pixels) {
            const uint8_t *at = windows[i] + *offset;
            NPU_UNROLLED(v, t.vectors) {
                const npu_ints inputs = t.depthwise ? npu_load(at + v * NPU_VECTOR_BYTES)
                                                    : npu_splat(*(const npu_stored_word *)at);
                sums[i][v] = npu_dot(t.word, sums[i][v], inputs, weights[v]);
            }
        }
    } while (++offset < chunk->offsets_end);
}

#if NPU_HAS_FLOORED_FMA
NPU_VECTOR void npu_floor_tile(npu_tile sums, const npu_chunk *chunk, npu_tiling t, int ties_away) {
    NPU_UNROLLED(v, t.vectors) {
        const npu_floorer floorer = npu_floorer_at(chunk->data + v, t.vectors);
        NPU_UNROLLED(i, t.pixels) sums[i][v] = npu_floored(sums[i][v], &floorer, ties_away);
    }
}

NPU_VECTOR void npu_store_tile(npu_tile sums, const npu_chunk *chunk, npu_tiling t, int32_t first,
                               int32_t count) {
    NPU_UNROLLED(i, t.pixels)
        npu_store_pixel(NPU_I8, chunk->bytes, chunk->outputs[first + i], sums[i], t.vectors, count);
}
#endif

NPU_VECTOR void npu_run_tile(const npu_chunk *chunk, npu_tiling t, int pixels, int32_t first) {
    npu_tile sums;
    t.pixels = pixels;
    npu_sum_tile(sums, chunk, t, first);
#if NPU_HAS_FLOORED_FMA
    if (t.word == NPU_FOUR_BYTES && chunk->floors) {
        if (chunk->ties_away)
            npu_floor_tile(sums, chunk, t, 1);
        else
            npu_floor_tile(sums, chunk, t, 0);
    }
    if (t.word == NPU_FOUR_BYTES && chunk->bytes) {
        if (t.vectors == NPU_TILE_VECTORS && chunk->count == NPU_SLICE)
            npu_store_tile(sums, chunk, t, first, NPU_SLICE);
        else
            npu_store_tile(sums, chunk, t, first, npu_min(chunk->count, NPU_SLICE - 1));
        return;
    }
#endif
    npu_ints *to = chunk->sums + (first - chunk->pixels.begin) * t.vectors;
    NPU_UNROLLED(i, pixels)
        NPU_UNROLLED(v, t.vectors) *to++ = sums[i][v];
}

NPU_VECTOR void npu_run_tiles(const npu_chunk *given, npu_tiling t, int vectors) {
    npu_chunk copy = *given; /* which no store can change */
    const npu_chunk *chunk = &copy;
    copy.vectors = t.vectors = vectors;
    const int32_t full = NPU_TILE_PIXELS(vectors), end = chunk->pixels.end;
    int32_t at = chunk->pixels.begin;
    for (; !t.narrow && at + full <= end; at += full) npu_run_tile(chunk, t, full, at);
    for (; !t.narrow && at + 3 <= end; at += 3) npu_run_tile(chunk, t, 3, at);
    for (; at < end; at++) npu_run_tile(chunk, t, 1, at);
}

NPU_VECTOR void npu_sum_chunk(const npu_chunk *chunk, npu_tiling t) {
    switch (chunk->vectors) {
    case 1: npu_run_tiles(chunk, t, 1); break;
    case 2: npu_run_tiles(chunk, t, 2); break;
#if NPU_TILE_VECTORS == 4
    case 3: npu_run_tiles(chunk, t, 3); break;
    case 4: npu_run_tiles(chunk, t, 4); break;
#endif
    }
}

#endif
