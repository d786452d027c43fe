/* A depthwise window of 3x3 or 5x5 slides along a row in registers, for a strip of channels.
 * Nothing is staged: each column is loaded and woven once, and adds to every output that it
 * reaches.
 *
 * A word of bytes holds a column's three rows. Words of int16 hold its rows by twos, and the last
 * row with its left neighbour, so that nine taps take five products. */
#ifndef NPU_VECTOR_SLIDE_H
#define NPU_VECTOR_SLIDE_H

#include "vector/stage.h"
#include "vector/tile.h"

#define NPU_SLIDES_BYTES (NPU_HAS_BYTE_DOT && NPU_TILE_VECTORS == 4)

enum { NPU_LARGEST_WINDOW = 5, NPU_STRIP_CONSTANTS = NPU_OFFSET + 1 };
enum { NPU_MOST_SLIDING_ROWS = 16 };

/* Constant where it is used. A strip with a `rescale` is whole, and stores just what that gives. */
typedef struct {
    int word, size, stride, rescale;
} npu_sliding;

/* An input row. One of padding has no stride, and starts at the zero points. */
typedef struct {
    uintptr_t start; /* in a track, that of the pixel before */
    ptrdiff_t stride;
} npu_rail;

/* What the strips of a band share. */
typedef struct {
    npu_ints blank[2];
    const npu_product *p;
    int32_t rows, ends_in_bytes;
    struct {
        npu_rail inputs[NPU_LARGEST_WINDOW];
        uint8_t *output;
    } at[NPU_MOST_SLIDING_ROWS];
} npu_rails;

/* Its data is its constants, and then the weights for each word of each column. */
typedef struct {
    const npu_block *block;
    const npu_ints *data;
    int32_t channel, count;
} npu_strip;

NPU_INLINE int npu_strip_vectors(int word) {
    return word == NPU_FOUR_BYTES ? 4 : 2;
}

NPU_INLINE int npu_column_words(int word, int size) {
    return word == NPU_FOUR_BYTES ? 1 : word == NPU_TWO_SHORTS ? size / 2 + 1 : size;
}

NPU_INLINE int32_t npu_strip_data_vectors(int word, int size) {
    return npu_strip_vectors(word) * (NPU_STRIP_CONSTANTS + size * npu_column_words(word, size));
}

/* The input rows under an output row, so many columns from their end. */
typedef struct {
    npu_rail rails[NPU_LARGEST_WINDOW];
    int32_t left, padding, count;
    const uint8_t *blank;
    const npu_ints *data;
    npu_ints last;                        /* row of the column before */
    npu_ints sums[NPU_LARGEST_WINDOW][4]; /* of the output whose window has come so far */
} npu_track;

/* Without masks, a strip is whole or half. */
NPU_VECTOR npu_ints npu_load_row(const uint8_t *from, int32_t count, npu_sliding s) {
    if (s.word == NPU_ONE_REAL) return npu_load_bytes(from, 4 * npu_clamp(count, 0, NPU_LANES));
    if (s.word == NPU_FOUR_BYTES) return npu_load(from) ^ NPU_SIGN_BITS;
    return NPU_HAS_MASKS            ? npu_load_i8_as_pairs(from, count)
           : count == 2 * NPU_LANES ? npu_load_i8_as_pairs(from, 2 * NPU_LANES)
                                    : npu_load_i8_as_pairs(from, NPU_LANES);
}

/* Only the columns before the first whole step of a row can be padding on the left. */
NPU_VECTOR void npu_weave_column(npu_ints words[][4], npu_track *t, npu_sliding s, int column) {
    const int pads = column < s.size - s.stride && column < t->padding,
              real = s.word == NPU_ONE_REAL;
    npu_ints rows[2][NPU_LARGEST_WINDOW];
    if (__builtin_expect(t->left-- == 0, 0))
        NPU_UNROLLED(i, s.size) t->rails[i].start = (uintptr_t)t->blank, t->rails[i].stride = 0;
    NPU_UNROLLED(i, s.size) {
        t->rails[i].start += pads ? 0 : t->rails[i].stride;
        const uint8_t *from = pads ? t->blank : (const uint8_t *)t->rails[i].start;
        NPU_UNROLLED(v, 1 + real)
            rows[v][i] = npu_load_row(from + v * NPU_VECTOR_BYTES, t->count - v * NPU_LANES, s);
    }
    NPU_UNROLLED(i, real * s.size) words[i][0] = rows[0][i], words[i][1] = rows[1][i];
#if NPU_SLIDES_BYTES
    if (s.word == NPU_FOUR_BYTES) {
        NPU_UNROLLED(v, 4) words[0][v] = rows[0][npu_min(v, 2)];
        npu_interleave_in_quarters(words[0]);
    }
#endif
    if (s.word != NPU_TWO_SHORTS) return;
    NPU_UNROLLED(i, s.size / 2) npu_interleave_shorts(words[i], rows[0][2 * i], rows[0][2 * i + 1]);
    npu_interleave_shorts(words[s.size / 2], t->last, rows[0][s.size - 1]);
    t->last = rows[0][s.size - 1];
}

/* Takes in the next column, which is this one of the oldest window under way. */
NPU_VECTOR void npu_slide_on(npu_track *t, npu_sliding s, int column) {
    const int vectors = npu_strip_vectors(s.word), count = npu_column_words(s.word, s.size);
    npu_ints words[NPU_LARGEST_WINDOW][4];
    npu_weave_column(words, t, s, column);
    __asm__ volatile("" : "+r"(t->data)); /* or GCC loads the weights early, and spills them */
    const npu_ints *data = t->data;
    NPU_UNROLLED(younger, column / s.stride + 1) {
        const int tap = column - younger * s.stride;
        const npu_ints *weights = data + (NPU_STRIP_CONSTANTS + tap * count) * vectors;
        const int used = count - (s.word == NPU_TWO_SHORTS && tap % 2);
        NPU_UNROLLED(v, vectors) {
            npu_ints sum = tap ? t->sums[npu_max(tap - 1, 0)][v] : npu_load(data + v);
            NPU_UNROLLED(i, used)
                sum = npu_dot(s.word, sum, words[i][v], npu_load(weights + i * vectors + v));
            t->sums[tap][v] = sum;
        }
    }
}

/* What a strip does with its sums, beside its constants. */
typedef struct {
    npu_bounds bounds;
    npu_ints low, high; /* as int16 */
    int32_t type, rescale, count;
} npu_outlet;

NPU_VECTOR void npu_store_pairs(void *to, npu_ints pairs, int32_t type, int32_t count) {
    if (type == NPU_I8)
        npu_store_pairs_as_i8(to, pairs, count);
    else
        npu_store_bytes(to, pairs, 2 * count);
}

NPU_VECTOR void npu_let_out(uint8_t *to, const npu_ints sums[], const npu_ints *data,
                            const npu_outlet *o, npu_sliding s) {
    const int vectors = npu_strip_vectors(s.word);
    npu_ints x[4];
    if (s.word == NPU_ONE_REAL) {
        NPU_UNROLLED(v, vectors)
            npu_store_as(NPU_F32, to, v * NPU_LANES,
                         npu_bounded_reals((npu_reals)sums[v], &o->bounds),
                         npu_clamp(o->count - v * NPU_LANES, 0, NPU_LANES));
        return;
    }
    if (o->rescale == NPU_QUICK_UP)
        NPU_UNROLLED(v, vectors)
            x[v] = npu_rescale_quickly(sums[v], data + v, vectors, NPU_QUICK_UP);
    else
        NPU_UNROLLED(v, vectors)
            x[v] = npu_rescale_quickly(sums[v], data + v, vectors, NPU_QUICK_AWAY);
#if NPU_SLIDES_BYTES
    if (s.word == NPU_FOUR_BYTES) {
        npu_store(to, npu_narrow_in_quarters(x));
        return;
    }
#endif
    npu_ints pairs = npu_narrow_to_shorts(x);
    if (!s.rescale) pairs = npu_shorts_between(pairs, o->low, o->high);
    if (NPU_HAS_MASKS || o->count == 2 * NPU_LANES)
        npu_store_pairs(to, pairs, o->type, o->count);
    else
        npu_store_pairs(to, pairs, o->type, NPU_LANES);
}

NPU_VECTOR void npu_slide(const npu_rails *band, npu_strip strip, npu_sliding s) {
    const npu_product *p = band->p;
    const int real = s.word == NPU_ONE_REAL;
    const npu_outlet outlet = {p->bounds,
                               (npu_ints)((uint16_t)p->bounds.low - (npu_shorts){0}),
                               (npu_ints)((uint16_t)p->bounds.high - (npu_shorts){0}),
                               real        ? (int)NPU_F32
                               : s.rescale ? (int)NPU_I8
                                           : p->output.type,
                               s.rescale ? s.rescale : strip.block->rescale,
                               s.rescale ? npu_strip_vectors(s.word) * NPU_LANES : strip.count};
    const ptrdiff_t size = npu_type_size(outlet.type), step = size * p->output.pixel_stride;
    for (int32_t y = 0; y < band->rows; y++) {
        npu_track t;
        t.data = strip.data;
        t.padding = p->window.columns.padding, t.left = t.padding + p->input.width;
        t.count = outlet.count, t.blank = (const uint8_t *)band->blank, t.last = npu_splat(0);
        NPU_UNROLLED(i, s.size) {
            t.rails[i] = band->at[y].inputs[i];
            t.rails[i].start +=
                t.rails[i].stride ? (real ? 4 : 1) * strip.channel - t.rails[i].stride : 0;
        }
        uint8_t *to = band->at[y].output + size * strip.channel;
        NPU_UNROLLED(column, s.size - s.stride) npu_slide_on(&t, s, column);
        for (int32_t pixels = p->output.width; pixels > 0; pixels--, to += step) {
            NPU_UNROLLED(i, s.stride) npu_slide_on(&t, s, s.size - s.stride + i);
            npu_let_out(to, t.sums[s.size - 1], t.data, &outlet, s);
        }
    }
}

typedef void npu_slider(const npu_rails *, npu_strip);

/* Each in a function of its own, which compiles quicker and spills less. */
#define NPU_SLIDERS(name, word, size, rescale)                                                     \
    NPU_OUTLINED void name##_by_one(const npu_rails *band, npu_strip strip) {                      \
        npu_slide(band, strip, (npu_sliding){word, size, 1, rescale});                             \
    }                                                                                              \
    NPU_OUTLINED void name##_by_two(const npu_rails *band, npu_strip strip) {                      \
        npu_slide(band, strip, (npu_sliding){word, size, 2, rescale});                             \
    }                                                                                              \
    NPU_VECTOR void name(const npu_rails *band, npu_strip strip) {                                 \
        (band->p->window.columns.stride == 1 ? name##_by_one : name##_by_two)(band, strip);        \
    }

#endif
