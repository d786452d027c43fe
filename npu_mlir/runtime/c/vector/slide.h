/* A depthwise window of 3x3 or 5x5 slides along a row in registers, for a strip of channels.
 * Nothing is staged: each column is loaded and woven once, and adds to every output that it
 * reaches.
 *
 * A word of bytes holds a column's three rows. Words of int16 hold its rows by twos, and the last
 * row with its left neighbour, so that nine taps take five products. */
#ifndef NPU_VECTOR_SLIDE_H
#define NPU_VECTOR_SLIDE_H

#include "vector/convolve.h"
#include "vector/tile.h"

#define NPU_SLIDES_BYTES (NPU_HAS_BYTE_DOT && NPU_TILE_VECTORS == 4)

enum { NPU_LARGEST_WINDOW = 5, NPU_STRIP_CONSTANTS = NPU_OFFSET + 1 };
/* Each strip passes over a band of the input, which should stay in the cache and yet be worth a
 * call. */
enum { NPU_SLIDING_BAND_BYTES = 16 << 10, NPU_SLIDING_BAND_PIXELS = 48 };

/* Constant where it is used. A strip with a `rescale` is whole, and stores just what that gives. */
typedef struct {
    int word, size, stride, rescale;
} npu_sliding;

/* Its data is its constants, and then the weights for each word of each column. */
typedef struct {
    const npu_block *block;
    const npu_ints *data;
    int32_t channel, count;
    npu_span rows;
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

/* The input rows under an output row, at column x. A row of padding has no stride. */
typedef struct {
    const uint8_t *rows[NPU_LARGEST_WINDOW];
    ptrdiff_t strides[NPU_LARGEST_WINDOW];
    int32_t x, width, count;
    const npu_ints *blank;
    npu_ints last;                        /* row of the column before */
    npu_ints sums[NPU_LARGEST_WINDOW][4]; /* of the output whose window has come so far */
} npu_track;

NPU_VECTOR npu_ints npu_load_row(const void *from, int32_t count, npu_sliding s) {
    if (s.word == NPU_TWO_SHORTS) return npu_load_i8_as_pairs(from, count);
    return npu_load(from) ^ (s.word == NPU_FOUR_BYTES ? NPU_SIGN_BITS : 0);
}

NPU_VECTOR void npu_weave_column(npu_ints words[][4], npu_track *t, npu_sliding s) {
    const int loads = s.word == NPU_ONE_REAL ? 2 : 1;
    npu_ints rows[2][NPU_LARGEST_WINDOW];
    if (__builtin_expect((uint32_t)t->x++ < (uint32_t)t->width, 1))
        NPU_UNROLLED(i, s.size) {
            NPU_UNROLLED(v, loads)
                rows[v][i] = npu_load_row(t->rows[i] + v * NPU_VECTOR_BYTES, t->count, s);
            t->rows[i] += t->strides[i];
        }
    else
        NPU_UNROLLED(i, s.size) rows[0][i] = rows[1][i] = npu_load_row(t->blank, 2 * NPU_LANES, s);
    NPU_UNROLLED(i, s.word == NPU_ONE_REAL ? s.size : 0)
        words[i][0] = rows[0][i], words[i][1] = rows[1][i];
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
NPU_VECTOR void npu_slide_on(npu_track *t, const npu_ints *data, npu_sliding s, int column) {
    const int vectors = npu_strip_vectors(s.word), count = npu_column_words(s.word, s.size);
    npu_ints words[NPU_LARGEST_WINDOW][4];
    npu_weave_column(words, t, s);
    NPU_UNROLLED(younger, column / s.stride + 1) {
        const int tap = column - younger * s.stride;
        const npu_ints *weights = data + (NPU_STRIP_CONSTANTS + tap * count) * vectors;
        NPU_UNROLLED(v, vectors) {
            npu_ints sum = tap ? t->sums[npu_max(tap - 1, 0)][v] : npu_load(data + v);
            NPU_UNROLLED(i, count - (s.word == NPU_TWO_SHORTS && tap % 2))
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

NPU_VECTOR void npu_let_out(uint8_t *to, const npu_ints sums[], const npu_ints *data,
                            const npu_outlet *o, npu_sliding s) {
    const int vectors = npu_strip_vectors(s.word);
    npu_ints x[4];
    if (s.word == NPU_ONE_REAL) {
        NPU_UNROLLED(v, vectors)
            npu_store(to + v * NPU_VECTOR_BYTES, npu_bounded_reals((npu_reals)sums[v], &o->bounds));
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
    if (s.rescale || o->type == NPU_I8)
        npu_store_pairs_as_i8(to, pairs, o->count);
    else
        npu_store_bytes(to, pairs, 2 * o->count);
}

NPU_VECTOR void npu_slide(const npu_product *p, const npu_call *call, npu_strip strip,
                          npu_sliding s) {
    const npu_tensor input = p->input, output = p->output;
    const ptrdiff_t in_size = s.word == NPU_ONE_REAL ? 4 : 1, out_size = npu_type_size(output.type);
    const int32_t count = s.rescale ? npu_strip_vectors(s.word) * NPU_LANES : strip.count;
    const int32_t zero =
        s.word == NPU_ONE_REAL ? 0 : npu_zero_word(p, NPU_FOUR_BYTES) ^ NPU_SIGN_BITS;
    const npu_ints blank[2] = {npu_splat(zero), npu_splat(zero)};
    const npu_outlet outlet = {p->bounds,
                               (npu_ints)((uint16_t)p->bounds.low - (npu_shorts){0}),
                               (npu_ints)((uint16_t)p->bounds.high - (npu_shorts){0}),
                               output.type,
                               s.rescale ? s.rescale : strip.block->rescale,
                               count};
    const uint8_t *const in = (const uint8_t *)call->in[NPU_INPUT] + in_size * strip.channel;
    uint8_t *const out = (uint8_t *)call->out + out_size * strip.channel;
    const npu_window window = p->window;
    for (int32_t y = strip.rows.begin; y < strip.rows.end; y++) {
        npu_track t;
        t.x = -window.columns.padding, t.width = input.width, t.count = count;
        t.blank = blank, t.last = blank[0];
        NPU_UNROLLED(i, s.size) {
            const int32_t row = npu_tap(&window.rows, y, i);
            const int inside = (uint32_t)row < (uint32_t)input.height;
            t.rows[i] =
                inside ? in + in_size * npu_index(&input, row, 0, 0) : (const uint8_t *)blank;
            t.strides[i] = inside ? in_size * input.pixel_stride : 0;
        }
        uint8_t *to = out + out_size * npu_index(&output, y, 0, 0);
        NPU_UNROLLED(column, s.size - s.stride) npu_slide_on(&t, strip.data, s, column);
        for (int32_t left = output.width; left > 0; left--, to += out_size * output.pixel_stride) {
            NPU_UNROLLED(i, s.stride) npu_slide_on(&t, strip.data, s, s.size - s.stride + i);
            npu_let_out(to, t.sums[s.size - 1], strip.data, &outlet, s);
        }
    }
}

NPU_VECTOR void npu_slide_strided(const npu_product *p, const npu_call *call, npu_strip strip,
                                  npu_sliding s) {
    if (p->window.columns.stride == 1)
        npu_slide(p, call, strip, (npu_sliding){s.word, s.size, 1, s.rescale});
    else
        npu_slide(p, call, strip, (npu_sliding){s.word, s.size, 2, s.rescale});
}

typedef void npu_slider(const npu_product *, const npu_call *, npu_strip);

/* Returns whether the call has blocks that do not slide. */
NPU_VECTOR int npu_slide_blocks(const npu_product *p, const npu_call *call, npu_slider *slide) {
    const npu_packed *packed = (const npu_packed *)call->in[NPU_WEIGHTS];
    const npu_block *block = (const npu_block *)(packed + 1), *const end = block + packed->blocks;
    int others = 0;
    for (; block < end; block++) {
        if (!npu_is_called(packed, block, call)) continue;
        others |= block->slides == NPU_STAGED;
        const int32_t width = npu_strip_vectors(block->slides) * NPU_LANES;
        const npu_ints *data = (const npu_ints *)((const uint8_t *)packed + block->data);
        for (int32_t i = 0; block->slides != NPU_STAGED && i < block->count; i += width) {
            slide(p, call,
                  (npu_strip){block, data, block->channel + i, npu_min(block->count - i, width),
                              call->rows});
            data += npu_strip_data_vectors(block->slides, p->window.rows.size);
        }
    }
    return others;
}

/* A depthwise layer, whose blocks slide or else are staged. */
NPU_VECTOR void npu_filter_channels(const npu_product *p, const npu_call *call, npu_slider *slide,
                                    npu_phases phases) {
    const int64_t row = (int64_t)p->input.width * p->input.channels * p->window.rows.stride *
                        npu_type_size(p->input.type);
    const int32_t band = npu_max((int32_t)(NPU_SLIDING_BAND_BYTES / (row + 1)),
                                 NPU_SLIDING_BAND_PIXELS / p->output.width + 1);
    const int32_t rows = npu_overwrites_input(p, call) ? 1 : band;
    npu_call part = *call;
    for (; part.rows.begin < call->rows.end; part.rows.begin = part.rows.end) {
        part.rows.end = npu_min(call->rows.end, part.rows.begin + rows);
        if (npu_slide_blocks(p, &part, slide)) npu_convolve(p, &part, phases);
    }
}

#endif
