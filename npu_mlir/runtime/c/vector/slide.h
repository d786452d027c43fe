/* A depthwise window of 3x3 bytes slides along a row in registers, for a whole slice of channels.
 * Nothing is staged: each column is woven once, as in weave.h, and serves up to three outputs. */
#ifndef NPU_VECTOR_SLIDE_H
#define NPU_VECTOR_SLIDE_H

#include "vector/floored.h"
#include "vector/stage.h"

NPU_INLINE int npu_can_slide(const npu_product *p, const npu_call *call, const npu_block *block) {
    const npu_window_axis *columns = &p->window.columns;
    return p->window.rows.size == 3 && columns->size == 3 && columns->dilation == 1 &&
           columns->stride <= 2 && block->count == NPU_SLICE && block->rescale == NPU_FLOORED &&
           npu_ends_in_bytes(p, call);
}

/* The lanes are in the order that is quickest to weave and to narrow again: a slice is a 4x4 grid
 * of fours of channels, and this transposes it. */
NPU_INLINE void npu_order_for_sliding(npu_i32 *slice) {
    int32_t plain[NPU_SLICE];
    for (int32_t i = 0; i < NPU_SLICE; i++) plain[i] = slice[i];
    for (int32_t i = 0; i < NPU_SLICE; i++) slice[i] = plain[i / 4 % 4 * 16 + i / 16 * 4 + i % 4];
}

#if NPU_HAS_FLOORED_FMA && NPU_HAS_BYTE_DOT
enum { NPU_LEFT = NPU_OFFSET + 1, NPU_MIDDLE, NPU_RIGHT }; /* the weights follow the constants */

typedef struct {
    npu_ints at[4];
} npu_slice;

/* The three input rows under an output row. A row of padding has no stride. */
typedef struct {
    const uint8_t *rows[3];
    ptrdiff_t strides[3], width;
    const npu_ints *zero; /* staged */
} npu_track;

NPU_VECTOR npu_slice npu_column_at(const npu_track *t, ptrdiff_t x) {
    npu_slice column;
    if (__builtin_expect((size_t)x >= (size_t)t->width, 0)) {
        NPU_UNROLLED(v, 4) column.at[v] = *t->zero;
        return column;
    }
    NPU_UNROLLED(i, 3) column.at[i] = npu_load(t->rows[i] + x * t->strides[i]) ^ NPU_SIGN_BITS;
    column.at[3] = column.at[2];
    npu_interleave_in_quarters(column.at);
    return column;
}

NPU_VECTOR npu_slice npu_slice_at(const npu_ints *data, int which) {
    npu_slice slice;
    NPU_UNROLLED(v, 4) slice.at[v] = npu_load(data + 4 * which + v);
    return slice;
}

NPU_VECTOR npu_slice npu_add_column(npu_slice sums, npu_slice column, npu_slice weights) {
    NPU_UNROLLED(v, 4) sums.at[v] = npu_dot_bytes(sums.at[v], column.at[v], weights.at[v]);
    return sums;
}

NPU_VECTOR void npu_slide_rows(const npu_band *band, const npu_block *block, int stride,
                               int ties_away) {
    const npu_product *p = band->p;
    const npu_ints *data = (const npu_ints *)((const uint8_t *)band->packed + block->data);
    const npu_slice left = npu_slice_at(data, NPU_LEFT), middle = npu_slice_at(data, NPU_MIDDLE),
                    right = npu_slice_at(data, NPU_RIGHT);
    const npu_ints zero = npu_splat(npu_zero_word(p, NPU_FOUR_BYTES)), blank = zero ^ NPU_SIGN_BITS;
    const ptrdiff_t step = p->output.pixel_stride;
    for (int32_t y = band->rows.begin; y < band->rows.end; y++) {
        npu_track track = {.width = p->input.width, .zero = &zero};
        NPU_UNROLLED(i, 3) {
            const int32_t row = npu_tap(&p->window.rows, y, i);
            const int inside = 0 <= row && row < p->input.height;
            track.rows[i] = inside ? (const uint8_t *)band->call->in[NPU_INPUT] +
                                         npu_index(&p->input, row, 0, block->channel)
                                   : (const uint8_t *)&blank;
            track.strides[i] = inside ? p->input.pixel_stride : 0;
        }
        int8_t *to = (int8_t *)band->call->out + npu_index(&p->output, y, 0, block->channel);
        ptrdiff_t x = -p->window.columns.padding;
        npu_slice column = npu_column_at(&track, x++), next;
        npu_slice sums = npu_add_column(npu_slice_at(data, NPU_START), column, left);
        if (stride == 1) {
            column = npu_column_at(&track, x++);
            sums = npu_add_column(sums, column, middle);
            next = npu_add_column(npu_slice_at(data, NPU_START), column, left);
        }
        for (int32_t pixels = p->output.width; pixels > 0; pixels--, to += step) {
            if (stride == 2) sums = npu_add_column(sums, npu_column_at(&track, x++), middle);
            column = npu_column_at(&track, x++);
            npu_slice done = npu_add_column(sums, column, right);
            if (stride == 1) sums = npu_add_column(next, column, middle);
            next = npu_add_column(npu_slice_at(data, NPU_START), column, left);
            if (stride == 2) sums = next;
            NPU_UNROLLED(v, 4) {
                const npu_floorer floorer = npu_floorer_at(data + v, 4);
                done.at[v] = npu_floored(done.at[v], &floorer, ties_away);
            }
            npu_store(to, npu_narrow_in_quarters(done.at));
        }
    }
}

NPU_OUTLINED void npu_slide(const npu_band *band, const npu_block *block) {
    const int32_t stride = band->p->window.columns.stride, ties_away = band->packed->ties_away;
    if (stride == 1 && !ties_away) npu_slide_rows(band, block, 1, 0);
    if (stride == 1 && ties_away) npu_slide_rows(band, block, 1, 1);
    if (stride == 2 && !ties_away) npu_slide_rows(band, block, 2, 0);
    if (stride == 2 && ties_away) npu_slide_rows(band, block, 2, 1);
}
#endif

#endif
