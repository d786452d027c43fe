/* The walk over a pool's windows. It folds several at once, each into a vector of channels. */
#ifndef NPU_VECTOR_POOL_H
#define NPU_VECTOR_POOL_H

#include "kernels/reduce.h"
#include "vector/doubles.h"
#include "vector/values.h"

enum { NPU_AT_ONCE = 4, NPU_RAW_BYTES = -1 /* as a type: a whole vector of bytes, not widened */ };

/* So many pixels at even steps, whose windows have one shape. Places count elements. */
typedef struct {
    ptrdiff_t input, input_step, output, output_step;
    ptrdiff_t column_step, end; /* of the input */
    int32_t top;                /* the first row of the windows, from which `input` counts */
    int32_t rows, columns, pixels, channels;
} npu_series;

/* Up to a vector of one pixel's channels. */
typedef struct {
    ptrdiff_t input, output;
    int32_t count;
} npu_pooled;

/* `more` is the position of the best value, or the other half of some doubles. */
typedef struct {
    npu_ints value, more;
} npu_folded;

typedef void npu_pool_function(const npu_reduce *, const npu_call *, const npu_series *);
typedef void npu_fold_function(npu_folded *, npu_ints x, int32_t position, int32_t flip);
typedef void npu_pool_finish(const npu_reduce *, void *out, npu_pooled, npu_folded, int32_t taps);

/* The least value is the largest of the flipped ones. */
NPU_INLINE int32_t npu_flip_of(const npu_reduce *p) {
    return -(p->function == NPU_LEAST || p->function == NPU_ARGMIN);
}

NPU_INLINE int npu_can_pool(const npu_reduce *p) {
    const npu_tensor *input = &p->input;
    if (p->function >= NPU_ARGMAX && p->output.type != NPU_I32 && p->output.type != NPU_I64)
        return 0;
    return input->channel_stride == 1 && p->output.channel_stride == 1 && input->row_stride >= 0 &&
           input->pixel_stride >= 0 && p->function != NPU_PROD;
}

NPU_INLINE int32_t npu_pool_width(int32_t type) {
    return type == NPU_RAW_BYTES ? NPU_VECTOR_BYTES : NPU_LANES;
}

NPU_VECTOR npu_ints npu_load_tap(int32_t type, const void *data, ptrdiff_t at, int32_t count) {
    if (type == NPU_RAW_BYTES) return npu_load_bytes((const int8_t *)data + at, count);
    if (type == NPU_F16) return (npu_ints)npu_load_f16((const npu_f16 *)data + at, count);
    return npu_load_as(type, data, at, count);
}

NPU_OUTLINED npu_ints npu_load_last_tap(int32_t type, const void *data, ptrdiff_t at,
                                        int32_t count) {
    return npu_load_tap(type, data, at, count);
}

/* Loads whole vectors, however few lanes count, unless they would pass the input's end. The type is
 * `usual` or `other`, which are constants. */
NPU_VECTOR void npu_fold_windows(npu_folded *folded, const npu_pooled *pooled, const npu_series *s,
                                 const npu_reduce *p, const void *data, int32_t usual,
                                 int32_t other, npu_fold_function *fold) {
    const int32_t type = p->input.type == other ? other : usual;
    const int32_t flip = npu_flip_of(p), width = npu_pool_width(usual);
    /* Only in sums of floats is folding a stand-in slower than asking. */
    const int is_alone =
        usual == NPU_F32 && p->function <= NPU_MEAN && pooled[1].output == pooled[0].output;
    ptrdiff_t farthest = 0;
    NPU_UNROLLED(i, NPU_AT_ONCE) farthest = pooled[i].input > farthest ? pooled[i].input : farthest;
    const ptrdiff_t last_whole = s->end - width - farthest;
#define NPU_FOLD_TAPS(condition, load, type, count)                                                \
    for (; position < row_end && (condition); position++, at += s->column_step)                    \
        NPU_UNROLLED(i, NPU_AT_ONCE) {                                                             \
            if (i && is_alone) break;                                                              \
            fold(folded + i, load(type, data, pooled[i].input + at, count), position, flip);       \
        }

    for (int32_t row = 0, position = 0; row < s->rows; row++) {
        const int32_t row_end = position + s->columns;
        ptrdiff_t at = npu_index(&p->input, s->top + row * p->window.rows.dilation, 0, 0);
        if (type == usual) {
            NPU_FOLD_TAPS(at <= last_whole, npu_load_tap, usual, width)
        } else {
            NPU_FOLD_TAPS(at <= last_whole, npu_load_tap, other, width)
        }
        if (__builtin_expect(position < row_end, 0)) {
            NPU_FOLD_TAPS(1, npu_load_last_tap, type, pooled[i].count)
        }
    }
    NPU_UNROLLED(i, NPU_AT_ONCE)
        if (is_alone) folded[i] = folded[0];
}

/* The last vector stands in for any that are missing from the last group. */
NPU_VECTOR void npu_fold_series(const npu_reduce *p, const npu_call *call, const npu_series *s,
                                int32_t usual, int32_t other, int32_t start,
                                npu_fold_function *fold, npu_pool_finish *finish) {
    const int32_t width = npu_pool_width(usual);
    npu_pooled next = {s->input, s->output, 0};
    for (int32_t pixels = s->pixels, channel = 0; pixels;) {
        npu_pooled pooled[NPU_AT_ONCE];
        npu_folded folded[NPU_AT_ONCE];
        NPU_UNROLLED(i, NPU_AT_ONCE) {
            folded[i] = (npu_folded){npu_splat(start), {0}};
            pooled[i] = (npu_pooled){next.input + channel, next.output + channel,
                                     npu_min(s->channels - channel, width)};
            if (s->channels - channel > width)
                channel += width;
            else if (pixels && --pixels)
                channel = 0, next.input += s->input_step, next.output += s->output_step;
        }
        npu_fold_windows(folded, pooled, s, p, call->in[0], usual, other, fold);
        NPU_UNROLLED(i, NPU_AT_ONCE)
            finish(p, call->out, pooled[i], folded[i], s->rows * s->columns);
    }
}

NPU_VECTOR void npu_store_positions(const npu_reduce *p, void *out, ptrdiff_t at,
                                    npu_ints positions, int32_t count) {
    if (p->output.type == NPU_I32)
        npu_store_as(NPU_I32, out, at, positions, count);
    else
        for (int32_t i = 0; i < count; i++) ((npu_i64 *)out)[at + i] = positions[i];
}

/* How many pixels from x on have these taps inside the image. */
NPU_INLINE int32_t npu_pixels_alike(const npu_reduce *p, int32_t x, npu_span taps) {
    const npu_window_axis *axis = &p->window.columns;
    if (taps.end - taps.begin < axis->size) return 1;
    return npu_min((p->input.width - 1 - npu_tap(axis, x, axis->size - 1)) / axis->stride + 1,
                   p->output.width - x);
}

/* Whether each row of the input gives the one pixel of its row of the output, as in a reduction. */
NPU_INLINE int npu_reduces_rows(const npu_reduce *p) {
    const npu_window_axis *axis = &p->window.rows;
    return p->output.width == 1 && axis->size == 1 && axis->stride == 1 && !axis->padding &&
           p->input.height >= p->output.height && !p->input.ring && !p->output.ring;
}

NPU_OUTLINED void npu_pool_by(const npu_reduce *p, const npu_call *call,
                              npu_pool_function *function) {
    const npu_window *w = &p->window;
    const npu_tensor *input = &p->input;
    const int by_rows = npu_reduces_rows(p);
    const int32_t kept = input->ring ? npu_min(input->ring, input->height) : input->height;
    const int32_t rows_at_once = by_rows ? call->rows.end - call->rows.begin : 1;
    npu_series s = {.input_step = by_rows ? input->row_stride
                                          : (ptrdiff_t)w->columns.stride * input->pixel_stride,
                    .output_step = by_rows ? p->output.row_stride : p->output.pixel_stride,
                    .column_step = (ptrdiff_t)w->columns.dilation * input->pixel_stride,
                    .end = npu_index(input, kept - 1, input->width - 1, input->channels),
                    .channels = call->channels.end - call->channels.begin};
    for (int32_t y = call->rows.begin; s.channels && y < call->rows.end; y += rows_at_once) {
        const npu_span rows = npu_taps_inside(&w->rows, y, input->height);
        for (int32_t x = 0, pixels = 1; rows.begin < rows.end && x < p->output.width; x += pixels) {
            const npu_span columns = npu_taps_inside(&w->columns, x, input->width);
            pixels = columns.begin < columns.end ? npu_pixels_alike(p, x, columns) : 1;
            if (columns.begin == columns.end) continue;
            s.top = npu_tap(&w->rows, y, rows.begin);
            s.input =
                npu_index(input, 0, npu_tap(&w->columns, x, columns.begin), call->channels.begin);
            s.output = npu_index(&p->output, y, x, call->channels.begin);
            s.rows = rows.end - rows.begin, s.columns = columns.end - columns.begin;
            s.pixels = pixels * rows_at_once;
            function(p, call, &s);
        }
    }
}

#endif
