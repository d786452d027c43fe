/* Resizing, a column of vectors at a time. With few channels, a vector spans several pixels. */
#ifndef NPU_VECTOR_RESIZE_H
#define NPU_VECTOR_RESIZE_H

#include "kernels/resize.h"
#include "vector/elements.h"

enum { NPU_MAX_COLUMN_TAPS = 4 };

/* For each tap, where in its input row each lane reads, and the bits of its weight. */
typedef struct {
    npu_ints sources[NPU_MAX_COLUMN_TAPS], weights[NPU_MAX_COLUMN_TAPS];
    int32_t x, channel, count, scattered;
} npu_column;

typedef npu_ints npu_blend(const npu_resize *, const npu_call *, const npu_column *, int32_t y);

NPU_INLINE int npu_can_resize(const npu_resize *p) {
    return p->column_taps <= NPU_MAX_COLUMN_TAPS && p->input.channel_stride == 1 &&
           p->output.channel_stride == 1;
}

NPU_VECTOR npu_ints npu_load_tap(const npu_resize *p, const npu_call *call,
                                 const npu_column *column, int32_t r, int32_t tap) {
    const ptrdiff_t row = npu_index(&p->input, npu_source_row(p, call, r), 0, 0);
    const npu_i32 *sources = (const npu_i32 *)&column->sources[tap];
    const void *data = call->in[0];
    if (!column->scattered)
        return npu_load_as(p->input.type, data, row + sources[0], column->count);
    npu_ints x = {0};
    if (p->input.type == NPU_I8)
        NPU_UNROLLED(i, NPU_LANES) x[i] = ((const int8_t *)data)[row + sources[i]];
    else if (p->input.type == NPU_I16)
        NPU_UNROLLED(i, NPU_LANES) x[i] = ((const npu_i16 *)data)[row + sources[i]];
    else
        NPU_UNROLLED(i, NPU_LANES) x[i] = ((const npu_i32 *)data)[row + sources[i]];
    return x;
}

NPU_VECTOR void npu_locate_column(const npu_resize *p, const npu_call *call, npu_column *column) {
    const npu_i32 *weights = call->in[NPU_COLUMN_WEIGHTS];
    const int32_t stride = p->input.pixel_stride;
    for (int32_t tap = 0; tap < p->column_taps; tap++) {
        int32_t at = column->x * p->column_taps + tap, channel = column->channel;
        column->sources[tap] = npu_splat(npu_source_column(p, call, at) * stride + channel);
        column->weights[tap] = npu_splat(weights[at]);
        for (int32_t i = 1; column->scattered && i < column->count; i++) {
            if (++channel == p->output.channels) channel = 0, at += p->column_taps;
            column->sources[tap][i] = npu_source_column(p, call, at) * stride + channel;
            column->weights[tap][i] = weights[at];
        }
    }
}

/* Rows go in bands, which keeps the columns' lines in cache for their neighbours. */
NPU_VECTOR void npu_resize_by(const npu_resize *p, const npu_call *call, npu_blend *blend) {
    const int32_t channels = call->channels.end - call->channels.begin,
                  length = p->output.width * channels;
    npu_column column;
    column.scattered = channels < NPU_LANES / 2 && channels == p->output.channels &&
                       channels == p->output.pixel_stride;
    for (int32_t top = call->rows.begin; top < call->rows.end; top += 16)
        for (int32_t done = 0; done < length; done += column.count) {
            column.x = done / channels;
            column.channel = call->channels.begin + done % channels;
            column.count = npu_min(
                column.scattered ? length - done : call->channels.end - column.channel, NPU_LANES);
            npu_locate_column(p, call, &column);
            for (int32_t y = top; y < npu_min(top + 16, call->rows.end); y++)
                npu_store_as(p->output.type, call->out,
                             npu_index(&p->output, y, column.x, column.channel),
                             blend(p, call, &column, y), column.count);
        }
}

#endif
