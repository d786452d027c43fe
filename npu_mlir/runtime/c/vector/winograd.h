/* Winograd's F(2x2, 3x3): a square of four outputs from 16 products for each pair of channels,
 * where the direct sum takes 36. Each of the 16 is an ordinary 1x1 convolution over the squares.
 *
 * Integer weights are transformed at four times their size, which keeps them whole, so integer
 * results are exact. Squares start at even rows of the image, so floats do not depend on the band.
 */
#ifndef NPU_VECTOR_WINOGRAD_H
#define NPU_VECTOR_WINOGRAD_H

#include "vector/band.h"

typedef uint16_t npu_shorts __attribute__((vector_size(NPU_VECTOR_BYTES)));

/* a + b, or a - b, on the staged form: int16 or float. */
NPU_VECTOR npu_ints npu_mix_inputs(int real, npu_ints a, int sign, npu_ints b) {
    if (real)
        return (npu_ints)(sign > 0 ? (npu_reals)a + (npu_reals)b : (npu_reals)a - (npu_reals)b);
    return (npu_ints)(sign > 0 ? (npu_shorts)a + (npu_shorts)b : (npu_shorts)a - (npu_shorts)b);
}

/* a + b + c, or a - b - c, on sums. */
NPU_VECTOR npu_ints npu_mix_sums(int real, npu_ints a, int sign, npu_ints b, npu_ints c) {
    if (real) {
        const npu_reals rest = (npu_reals)b + (npu_reals)c;
        return (npu_ints)(sign > 0 ? (npu_reals)a + rest : (npu_reals)a - rest);
    }
    const npu_words rest = (npu_words)b + (npu_words)c;
    return (npu_ints)(sign > 0 ? (npu_words)a + rest : (npu_words)a - rest);
}

NPU_VECTOR void npu_spread(int real, npu_ints to[4], const npu_ints d[4]) {
    to[0] = npu_mix_inputs(real, d[0], -1, d[2]);
    to[1] = npu_mix_inputs(real, d[1], +1, d[2]);
    to[2] = npu_mix_inputs(real, d[2], -1, d[1]);
    to[3] = npu_mix_inputs(real, d[1], -1, d[3]);
}

NPU_VECTOR void npu_transform_square(int real, uint8_t *to, const uint8_t *from,
                                     const npu_packed *packed) {
    const ptrdiff_t pixel = packed->pixel, pitch = packed->pitch,
                    plane = npu_whole_vectors(packed->pixel);
    for (ptrdiff_t at = 0; at < pixel; at += NPU_VECTOR_BYTES) {
        npu_ints rows[4][4], line[4], column[4];
        NPU_UNROLLED(y, 4) {
            NPU_UNROLLED(x, 4) line[x] = npu_load(from + y * pitch + x * pixel + at);
            npu_spread(real, rows[y], line);
        }
        NPU_UNROLLED(x, 4) {
            NPU_UNROLLED(y, 4) line[y] = rows[y][x];
            npu_spread(real, column, line);
            NPU_UNROLLED(y, 4) npu_store(to + (4 * y + x) * plane + at, column[y]);
        }
    }
}

NPU_INLINE int32_t npu_squares_in(const npu_band *band) {
    return ((band->rows.end + 1) / 2 - band->rows.begin / 2) * band->packed->squares;
}

/* A square that the band holds only half of reads a stale row, but only into its other half. */
NPU_OUTLINED void npu_transform_inputs(const npu_band *band) {
    const npu_packed *packed = band->packed;
    const uint8_t *top = band->staging - band->rows.begin % 2 * packed->pitch;
    for (int32_t i = 0, squares = npu_squares_in(band); i < squares; i++) {
        const uint8_t *from =
            top + 2 * (i / packed->squares * packed->pitch + i % packed->squares * packed->pixel);
        band->windows[i] = i * npu_square_bytes(packed);
        if (packed->word == NPU_ONE_REAL)
            npu_transform_square(1, band->transformed + band->windows[i], from, packed);
        else
            npu_transform_square(0, band->transformed + band->windows[i], from, packed);
    }
}

/* The sums of the chunk's pixels, which are in one row. `products` are those of its first square.
 */
NPU_VECTOR void npu_gather_row(int real, const npu_chunk *chunk, const npu_ints *products,
                               ptrdiff_t plane, int lower) {
    const int32_t vectors = chunk->vectors,
                  squares = (chunk->pixels.end - chunk->pixels.begin + 1) / 2;
    npu_ints *sums = chunk->sums;
    for (int32_t i = 0; i < squares; i++, sums += 2 * vectors)
        for (int32_t v = 0; v < vectors; v++, products++) {
            npu_ints m[4];
            NPU_UNROLLED(x, 4) {
                const npu_ints *column = products + (4 * lower + x) * plane;
                m[x] = npu_mix_sums(real, column[0], lower ? -1 : 1, column[4 * plane],
                                    column[8 * plane]);
            }
            NPU_UNROLLED(x, 2) {
                const npu_ints sum = npu_mix_sums(real, m[x], x ? -1 : 1, m[x + 1], m[x + 2]);
                const npu_ints start = npu_constant(chunk, v, NPU_START);
                sums[x * vectors + v] = real ? (npu_ints)((npu_reals)sum + (npu_reals)start)
                                             : (npu_ints)((npu_words)(sum >> 2) + (npu_words)start);
            }
        }
}

NPU_OUTLINED void npu_convolve_squares(npu_chunk *chunk, npu_phases phases) {
    static const npu_ints no_start[NPU_TILE_VECTORS];
    const npu_band *band = chunk->band;
    const npu_packed *packed = band->packed;
    const int32_t words = packed->words / 16, piece = NPU_CHUNK_VECTORS / chunk->vectors;
    const ptrdiff_t plane = (npu_squares_in(band) * chunk->vectors) | 1;
    npu_chunk product = *chunk;
    product.data = no_start;
    product.pixels = (npu_span){0, npu_squares_in(band)};
    product.offsets_end = product.offsets + words;
    for (int32_t i = 0; i < 16; i++, product.filters += words * chunk->vectors) {
        product.input = band->transformed + i * npu_whole_vectors(packed->pixel);
        product.sums = band->products + i * plane;
        phases.sum(&product);
    }
    for (int32_t y = band->rows.begin; y < band->rows.end; y++)
        for (int32_t x = 0; x < packed->width; x += piece) {
            const int32_t square = (y / 2 - band->rows.begin / 2) * packed->squares + x / 2;
            const npu_ints *products = band->products + square * chunk->vectors;
            chunk->pixels.begin = (y - band->rows.begin) * packed->width + x;
            chunk->pixels.end = chunk->pixels.begin + npu_min(piece, packed->width - x);
            if (packed->word == NPU_ONE_REAL)
                npu_gather_row(1, chunk, products, plane, y % 2);
            else
                npu_gather_row(0, chunk, products, plane, y % 2);
            phases.finish(chunk);
        }
}

#endif
