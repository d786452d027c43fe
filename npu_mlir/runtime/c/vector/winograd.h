/* Winograd's 3x3 convolution, in squares of 2x2 or 4x4 outputs. For each pair of channels, a square
 * takes 16 or 36 products where the direct sum takes 36 or 144. Each of them is a plane: an
 * ordinary 1x1 convolution over the squares.
 *
 * Integer weights are transformed at 4 or 576 times their size, which keeps them whole. Sums may
 * wrap around on the way, and the factor still divides out exactly; pack_squares.h sees to that.
 * Squares start at multiples of their side in the image, so floats do not depend on the band. */
#ifndef NPU_VECTOR_WINOGRAD_H
#define NPU_VECTOR_WINOGRAD_H

#include "vector/band.h"
#include "vector/stage.h"

enum { NPU_LARGEST_SIDE = 4, NPU_LARGEST_SPAN = NPU_LARGEST_SIDE + 2 };

/* Constant where it is used. Floats have only the small squares, which round less. */
typedef struct {
    int real, side;
} npu_square;

#define NPU_SPREAD_FOUR(type, to, from)                                                            \
    {                                                                                              \
        const type a = (type)from[0], b = (type)from[1], c = (type)from[2], d = (type)from[3];     \
        to[0] = (npu_ints)(a - c), to[1] = (npu_ints)(b + c);                                      \
        to[2] = (npu_ints)(c - b), to[3] = (npu_ints)(b - d);                                      \
    }

/* The input's transform along one axis. Large squares sample the polynomials at 0, 1, -1, 2, -2 and
 * infinity, and small ones leave out 2 and -2. */
NPU_VECTOR void npu_spread(npu_square s, npu_ints to[], const npu_ints from[]) {
    if (s.real) NPU_SPREAD_FOUR(npu_reals, to, from)
    if (!s.real && s.side == 2) NPU_SPREAD_FOUR(npu_shorts, to, from)
    if (s.side == 2) return;
    npu_shorts d[6];
    NPU_UNROLLED(i, 6) d[i] = (npu_shorts)from[i];
    const npu_shorts even = d[4] - d[2] * 4, odd = d[3] - d[1] * 4;
    const npu_shorts far_even = d[4] - d[2], far_odd = d[3] - d[1];
    to[0] = (npu_ints)((d[0] - d[2]) * 4 + far_even);
    to[1] = (npu_ints)(even + odd);
    to[2] = (npu_ints)(even - odd);
    to[3] = (npu_ints)(far_even + far_odd * 2);
    to[4] = (npu_ints)(far_even - far_odd * 2);
    to[5] = (npu_ints)(d[5] - d[3] - far_odd * 4);
}

#define NPU_COLLECT_TWO(type, to, from)                                                            \
    {                                                                                              \
        const type a = (type)from[0], b = (type)from[1], c = (type)from[2], d = (type)from[3];     \
        to[0] = (npu_ints)(a + (b + c)), to[1] = (npu_ints)(b - (c + d));                          \
    }

/* The products' transform along one axis. */
NPU_VECTOR void npu_collect(npu_square s, npu_ints to[], const npu_ints from[]) {
    if (s.real) NPU_COLLECT_TWO(npu_reals, to, from)
    if (!s.real && s.side == 2) NPU_COLLECT_TWO(npu_words, to, from)
    if (s.side == 2) return;
    npu_words m[6];
    NPU_UNROLLED(i, 6) m[i] = (npu_words)from[i];
    const npu_words even = m[1] + m[2], odd = m[1] - m[2];
    const npu_words far_even = m[3] + m[4], far_odd = m[3] - m[4];
    to[0] = (npu_ints)(m[0] + even + far_even);
    to[1] = (npu_ints)(odd + far_odd * 2);
    to[2] = (npu_ints)(even + far_even * 4);
    to[3] = (npu_ints)(odd + (far_odd * 4 + m[5]) * 2);
}

/* Takes out the weights' factor, and adds the start. 576 is 9 * 64. */
NPU_VECTOR npu_ints npu_sum_from(npu_square s, npu_ints x, npu_ints start) {
    const uint32_t inverse_of_nine = 0x38E38E39;
    if (s.real) return (npu_ints)((npu_reals)x + (npu_reals)start);
    x = s.side == 2 ? x >> 2 : (npu_ints)((npu_words)x * inverse_of_nine) >> 6;
    return (npu_ints)((npu_words)x + (npu_words)start);
}

NPU_INLINE int32_t npu_squares_in(const npu_band *band) {
    const int32_t side = band->packed->side;
    return ((band->rows.end - 1) / side - band->rows.begin / side + 1) * band->packed->squares;
}

NPU_VECTOR void npu_spread_square(npu_square s, uint8_t *to, const uint8_t *from, ptrdiff_t pixel,
                                  ptrdiff_t pitch) {
    const int span = s.side + 2;
    const ptrdiff_t plane = npu_whole_vectors((int32_t)pixel);
    for (ptrdiff_t at = 0; at < pixel; at += NPU_VECTOR_BYTES) {
        npu_ints rows[NPU_LARGEST_SPAN][NPU_LARGEST_SPAN];
        npu_ints line[NPU_LARGEST_SPAN], column[NPU_LARGEST_SPAN];
        NPU_UNROLLED(y, span) {
            NPU_UNROLLED(x, span) line[x] = npu_load(from + y * pitch + x * pixel + at);
            npu_spread(s, rows[y], line);
        }
        NPU_UNROLLED(x, span) {
            NPU_UNROLLED(y, span) line[y] = rows[y][x];
            npu_spread(s, column, line);
            NPU_UNROLLED(y, span) npu_store(to + (span * y + x) * plane + at, column[y]);
        }
    }
}

/* A square that the band holds only a part of gets zeros for its other rows. */
NPU_VECTOR void npu_spread_band(npu_square s, const npu_band *band) {
    const npu_packed packed = *band->packed;
    const int32_t above = band->rows.begin % s.side, below = -band->rows.end & (s.side - 1);
    uint8_t *const top = band->staging - above * packed.pitch;
    npu_fill(band->staging + (band->rows.end - band->rows.begin + 2) * packed.pitch,
             below * packed.pitch, 0);
    for (int32_t i = 0; i < above * packed.pitch; i++) top[i] = 0;
    for (int32_t i = 0, squares = npu_squares_in(band); i < squares; i++) {
        const int32_t y = i / packed.squares * s.side, x = i % packed.squares * s.side;
        band->windows[i] = i * npu_square_bytes(&packed);
        npu_spread_square(s, band->transformed + band->windows[i],
                          top + y * packed.pitch + x * packed.pixel, packed.pixel, packed.pitch);
    }
}

NPU_OUTLINED void npu_transform_inputs(const npu_band *band) {
    if (band->packed->word == NPU_ONE_REAL)
        npu_spread_band((npu_square){1, 2}, band);
    else if (band->packed->side == 4)
        npu_spread_band((npu_square){0, 4}, band);
    else if (NPU_HAS_SMALL_SQUARES)
        npu_spread_band((npu_square){0, 2}, band);
}

/* Writes the sums of a square's pixels, row by row, to the chunk's `slots`. */
NPU_VECTOR void npu_collect_square(npu_square s, const npu_chunk *chunk, const int32_t slots[],
                                   const npu_ints *products, ptrdiff_t plane) {
    const int span = s.side + 2;
    for (int32_t v = 0; v < chunk->vectors; v++) {
        const npu_ints start = npu_constant(chunk, v, NPU_START);
        npu_ints *const sums = chunk->sums + v;
        npu_ints columns[NPU_LARGEST_SPAN][NPU_LARGEST_SIDE];
        npu_ints line[NPU_LARGEST_SPAN], row[NPU_LARGEST_SIDE];
        NPU_UNROLLED(x, span) {
            NPU_UNROLLED(y, span) line[y] = products[(span * y + x) * plane + v];
            npu_collect(s, columns[x], line);
        }
        NPU_UNROLLED(y, s.side) {
            NPU_UNROLLED(x, span) line[x] = columns[x][y];
            npu_collect(s, row, line);
            NPU_UNROLLED(x, s.side) sums[slots[s.side * y + x]] = npu_sum_from(s, row[x], start);
        }
    }
}

/* A chunk takes the pixels of as many squares as fit. Those outside the band go to a spare slot. */
NPU_VECTOR void npu_collect_band(npu_square s, npu_chunk chunk, ptrdiff_t plane,
                                 npu_phases phases) {
    const npu_band band = *chunk.band;
    const int32_t width = band.packed->width, area = s.side * s.side;
    const npu_ints *products = band.products;
    npu_i32 outputs[NPU_CHUNK_VECTORS], residuals[NPU_CHUNK_VECTORS];
    chunk.outputs = outputs, chunk.residuals = residuals, chunk.pixels = (npu_span){0, 0};
    for (int32_t top = band.rows.begin & -s.side; top < band.rows.end; top += s.side)
        for (int32_t left = 0; left < width; left += s.side, products += chunk.vectors) {
            int32_t slots[NPU_LARGEST_SIDE * NPU_LARGEST_SIDE], count = chunk.pixels.end;
            NPU_UNROLLED(i, area) {
                const int32_t y = top + i / s.side, x = left + i % s.side;
                const int inside = band.rows.begin <= y && y < band.rows.end && x < width;
                slots[i] = inside ? count * chunk.vectors : NPU_CHUNK_VECTORS;
                if (!inside) continue;
                outputs[count] = band.outputs[(y - band.rows.begin) * width + x];
                residuals[count++] = band.residuals[(y - band.rows.begin) * width + x];
            }
            npu_collect_square(s, &chunk, slots, products, plane);
            chunk.pixels.end = count;
            if ((count + area) * chunk.vectors <= NPU_CHUNK_VECTORS) continue;
            phases.finish(&chunk);
            chunk.pixels.end = 0;
        }
    if (chunk.pixels.end) phases.finish(&chunk);
}

NPU_OUTLINED void npu_convolve_squares(const npu_chunk *chunk, npu_phases phases) {
    static const npu_ints no_start[NPU_TILE_VECTORS] = {{0}};
    const npu_band *band = chunk->band;
    const npu_packed *packed = band->packed;
    const int32_t planes = npu_planes(packed), words = packed->words / planes;
    const ptrdiff_t plane = (npu_squares_in(band) * chunk->vectors) | 1; /* spares cache sets */
    npu_chunk product = *chunk;
    product.data = no_start;
    product.pixels = (npu_span){0, npu_squares_in(band)};
    product.share = NPU_WHOLE / (uint32_t)product.pixels.end;
    product.offsets_end = product.offsets + words;
    for (int32_t i = 0; i < planes; i++) {
        product.filters = chunk->filters + npu_filter_bytes(packed, i * words, chunk->vectors);
        product.input = band->transformed + i * npu_whole_vectors(packed->pixel);
        product.sums = band->products + i * plane;
        phases.sum(&product);
    }
    if (packed->word == NPU_ONE_REAL)
        npu_collect_band((npu_square){1, 2}, *chunk, plane, phases);
    else if (packed->side == 4)
        npu_collect_band((npu_square){0, 4}, *chunk, plane, phases);
    else if (NPU_HAS_SMALL_SQUARES)
        npu_collect_band((npu_square){0, 2}, *chunk, plane, phases);
}

#endif
