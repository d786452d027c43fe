/* The walk over a pool's windows. */
#ifndef NPU_VECTOR_POOL_H
#define NPU_VECTOR_POOL_H

#include "kernels/reduce.h"
#include "vector/elements.h"

/* The part of one output pixel's window that is inside the image. It counts elements. */
typedef struct {
    ptrdiff_t first, row_step, column_step, output;
    int32_t rows, columns;
} npu_area;

typedef void npu_pool_function(const npu_reduce *, const npu_call *, npu_area, int32_t channel,
                               int32_t count);

#define NPU_OVER_AREA(at, area, channel)                                                           \
    for (ptrdiff_t row = 0; row < (area).rows; row++)                                              \
        for (ptrdiff_t column = 0, at = (area).first + row * (area).row_step + (channel);          \
             column < (area).columns; column++, at += (area).column_step)

NPU_INLINE int npu_can_pool(const npu_reduce *p) {
    return p->input.channel_stride == 1 && p->output.channel_stride == 1 &&
           p->output.channels >= 4 && (!p->input.ring || p->window.rows.size == 1);
}

/* Gives `function` up to `width` channels at a time. */
NPU_VECTOR void npu_pool_by(const npu_reduce *p, const npu_call *call, npu_pool_function *function,
                            int32_t width) {
    const npu_window *w = &p->window;
    const int32_t end = call->channels.end;
    for (int32_t y = call->rows.begin; y < call->rows.end; y++) {
        const npu_span rows = npu_taps_inside(&w->rows, y, p->input.height);
        for (int32_t x = 0; rows.begin < rows.end && x < p->output.width; x++) {
            const npu_span columns = npu_taps_inside(&w->columns, x, p->input.width);
            if (columns.begin == columns.end) continue;
            const npu_area area = {npu_index(&p->input, npu_tap(&w->rows, y, rows.begin),
                                             npu_tap(&w->columns, x, columns.begin), 0),
                                   (ptrdiff_t)w->rows.dilation * p->input.row_stride,
                                   (ptrdiff_t)w->columns.dilation * p->input.pixel_stride,
                                   npu_index(&p->output, y, x, 0),
                                   rows.end - rows.begin,
                                   columns.end - columns.begin};
            int32_t c = call->channels.begin;
            for (; c <= end - width; c += width) function(p, call, area, c, width);
            if (c < end) function(p, call, area, c, end - c);
        }
    }
}

#endif
