/* The inner loop of every convolution: a tile of pixels by vectors, summed in registers. */
#ifndef NPU_VECTOR_TILE_H
#define NPU_VECTOR_TILE_H

#include "vector/band.h"
#include "vector/quick_rescale.h"

/* Every field is a constant where it is used, so that the loops over a tile unroll. */
typedef struct {
    int word, depthwise, narrow, vectors, pixels;
} npu_tiling;

enum { NPU_MOST_PIXELS = 12, NPU_FEW_PIXELS = 4 };

typedef npu_ints npu_tile[NPU_MOST_PIXELS][NPU_TILE_VECTORS];

NPU_VECTOR npu_ints npu_dot(int word, npu_ints sums, npu_ints inputs, npu_ints weights) {
#if NPU_HAS_BYTE_DOT || NPU_HAS_NARROW_DOT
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
    const int fetches = !t.depthwise && t.pixels > 1 && t.vectors > NPU_TILE_VECTORS / 2;
    const uintptr_t word_bytes = t.vectors * NPU_VECTOR_BYTES,
                    bytes = (chunk->offsets_end - offset) * word_bytes,
                    pace = npu_share_of(chunk, t.pixels, word_bytes) + 1;
    uintptr_t ahead = (uintptr_t)filters + bytes + npu_share_of(chunk, first, bytes);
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
        if (fetches) __builtin_prefetch((const void *)(ahead += pace), 0, 2);
        NPU_UNROLLED(i, t.pixels) {
            const uint8_t *at = windows[i] + *offset;
            NPU_UNROLLED(v, t.vectors) {
                const npu_ints inputs = t.depthwise ? npu_load(at + v * NPU_VECTOR_BYTES)
                                                    : npu_splat(*(const npu_stored_word *)at);
                sums[i][v] = npu_dot(t.word, sums[i][v], inputs, weights[v]);
            }
        }
    } while (++offset < chunk->offsets_end);
    /* With several ways to end, GCC would copy the sums between registers inside the loop. */
    NPU_UNROLLED(i, t.pixels)
        NPU_UNROLLED(v, t.vectors) NPU_OPAQUE(sums[i][v]);
}

#if NPU_HAS_BYTE_MATRIX
/* Takes two words at a time, and pixels and channels by twos. */
NPU_VECTOR void npu_sum_matrix_tile(npu_tile sums, const npu_chunk *chunk, npu_tiling t,
                                    int32_t first) {
    const int pairs = (t.pixels + 1) / 2;
    const npu_ints *weights = (const npu_ints *)chunk->filters;
    const npu_i32 *offset = chunk->offsets;
    const uint8_t *windows[NPU_MOST_PIXELS];
    npu_ints squares[NPU_MOST_PIXELS / 2][2 * NPU_TILE_VECTORS], inputs[NPU_MOST_PIXELS / 2];
    NPU_UNROLLED(i, 2 * pairs) {
        windows[i] = chunk->input + chunk->windows[first + npu_min(i, t.pixels - 1)];
        __asm__("" : "+r"(windows[i]));
    }
    NPU_UNROLLED(k, 2 * t.vectors) {
        const npu_ints start = npu_constant(chunk, k / 2, NPU_START);
        NPU_UNROLLED(i, pairs) squares[i][k] = npu_join_halves(start, start, k % 2);
    }
    do {
        NPU_UNROLLED(i, pairs)
            inputs[i] = npu_load_halves(windows[2 * i] + *offset, windows[2 * i + 1] + *offset);
        NPU_UNROLLED(k, 2 * t.vectors) {
            const npu_ints channels = npu_load(weights++);
            NPU_UNROLLED(i, pairs)
                squares[i][k] = npu_multiply_matrices(squares[i][k], inputs[i], channels);
        }
    } while ((offset += 2) < chunk->offsets_end);
    NPU_UNROLLED(i, t.pixels)
        NPU_UNROLLED(v, t.vectors)
            sums[i][v] = npu_join_halves(squares[i / 2][2 * v], squares[i / 2][2 * v + 1], i % 2);
}
#endif

NPU_VECTOR void npu_rescale_tile(npu_tile sums, const npu_chunk *chunk, npu_tiling t, int kind) {
    NPU_UNROLLED(v, t.vectors)
        NPU_UNROLLED(i, t.pixels)
            sums[i][v] = npu_rescale_quickly(sums[i][v], chunk->data + v, chunk->vectors, kind);
}

NPU_VECTOR void npu_store_tile(npu_tile sums, const npu_chunk *chunk, npu_tiling t, int32_t first,
                               int32_t count) {
    const int real = t.word == NPU_ONE_REAL;
    const npu_bounds bounds = chunk->band->p->bounds;
    NPU_UNROLLED(i, t.pixels) {
        NPU_UNROLLED(v, real * t.vectors)
            sums[i][v] = npu_bounded_reals((npu_reals)sums[i][v], &bounds);
        npu_store_pixel(real ? NPU_F32 : NPU_I8, chunk->out, chunk->outputs[first + i], sums[i],
                        t.vectors, count);
    }
}

NPU_VECTOR void npu_end_tile(npu_tile sums, const npu_chunk *chunk, npu_tiling t, int32_t first) {
    const int ends = npu_ends_in_tiles(t.word), rescales = ends && t.word != NPU_ONE_REAL;
    const int32_t whole = t.vectors * NPU_LANES;
    if (rescales && chunk->rescale == NPU_QUICK_UP)
        npu_rescale_tile(sums, chunk, t, NPU_QUICK_UP);
    else if (rescales && chunk->rescale == NPU_QUICK_AWAY)
        npu_rescale_tile(sums, chunk, t, NPU_QUICK_AWAY);
    if (ends && chunk->out) {
        if (!NPU_HAS_MASKS || (t.vectors == NPU_TILE_VECTORS && chunk->count == whole))
            npu_store_tile(sums, chunk, t, first, whole);
        else
            npu_store_tile(sums, chunk, t, first, npu_min(chunk->count, NPU_SLICE - 1));
        return;
    }
    npu_ints *to = chunk->sums + (first - chunk->pixels.begin) * chunk->vectors;
    NPU_UNROLLED(i, t.pixels)
        NPU_UNROLLED(v, t.vectors) to[i * chunk->vectors + v] = sums[i][v];
}

NPU_VECTOR void npu_run_tile(const npu_chunk *chunk, npu_tiling t, int pixels, int32_t first) {
    npu_tile sums;
    t.pixels = pixels;
#if NPU_HAS_BYTE_MATRIX
    if (t.word == NPU_FOUR_BYTES && !t.depthwise)
        npu_sum_matrix_tile(sums, chunk, t, first);
    else
#endif
        npu_sum_tile(sums, chunk, t, first);
    npu_end_tile(sums, chunk, t, first);
}

/* A single pixel waits for each of its sums in turn, so the last small tile rather overlaps the one
 * before it. */
NPU_VECTOR void npu_run_tiles(const npu_chunk *given, npu_tiling t, int vectors) {
    npu_chunk copy = *given; /* which no store can change */
    const npu_chunk *chunk = &copy;
    copy.vectors = t.vectors = vectors;
    const int32_t full = NPU_TILE_PIXELS(vectors), few = NPU_FEW_PIXELS, end = chunk->pixels.end;
    int32_t at = chunk->pixels.begin;
    if (!t.narrow && end - at >= few) {
        for (; end - at > 2 * few || end - at == full; at += full) npu_run_tile(chunk, t, full, at);
        for (; at < end; at += few) npu_run_tile(chunk, t, few, npu_min(at, end - few));
    }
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
