/* int8 depthwise convolution, after an instruction set's header. The scratch is a pixel of padding.
 */
#include "cortex_m/finish.h"

enum { NPU_M_MOST_TAPS = 49 };

/* Points at the inputs of a pixel's window. Returns whether they all lie inside the image. */
NPU_M_OUTLINED int npu_m_find_taps(const int8_t **taps, const npu_product *p, const npu_call *call,
                                   const npu_run *run) {
    const npu_window_axis columns = p->window.columns;
    const int32_t left = npu_tap(&columns, run->x, 0), step = p->input.pixel_stride;
    const int8_t *const padding = (const int8_t *)call->scratch;
    int inside = left >= 0;
    for (int32_t row = 0; row < p->window.rows.size; row++) {
        const int32_t y = npu_tap(&p->window.rows, run->y, row);
        const uint32_t width = 0 <= y && y < p->input.height ? p->input.width : 0;
        const int8_t *line =
            (const int8_t *)call->in[NPU_INPUT] + npu_index(&p->input, width ? y : 0, 0, 0);
        inside &= width > 0;
        for (int32_t k = columns.size, x = left; k > 0; k--, x += columns.dilation)
            *taps++ = (uint32_t)x < width ? line + x * step : padding;
    }
    return inside;
}

/* `offset` is added to every tap. */
NPU_INLINE void npu_m_sum_taps(int32_t *sums, const int8_t *const *taps, int32_t count,
                               int32_t offset, const int8_t *weights, int32_t stride,
                               int32_t channels) {
    int32_t i = 0;
    for (; i + NPU_M_LANES <= channels; i += NPU_M_LANES)
        npu_m_taps(taps, count, offset + i, weights + i, stride, sums + i);
    for (; i < channels; i++) {
        sums[i] = 0;
        for (int32_t tap = 0; tap < count; tap++)
            sums[i] += taps[tap][offset + i] * weights[tap * stride + i];
    }
}

/* While the window stays inside the image, its taps only move along. */
NPU_KERNEL void npu_cortex_m_depthwise_int(const npu_product *p, const npu_call *call) {
    const npu_window_axis *columns = &p->window.columns;
    const int32_t count = p->window.rows.size * columns->size, channels = p->output.channels;
    const int32_t step = columns->stride * p->input.pixel_stride;
    const int32_t last = npu_tap(columns, 0, columns->size - 1);
    const int32_t inner = last < p->input.width ? (p->input.width - 1 - last) / columns->stride : 0;
    npu_m_finisher *const finish = npu_m_finisher_of(p, call);
    const int8_t *taps[NPU_M_MOST_TAPS];
    int32_t sums[NPU_RUN], moved = 0;
    npu_run run;
    __builtin_memset(call->scratch, p->input.zero_point, (size_t)channels);
    for (run.y = call->rows.begin; run.y < call->rows.end; run.y++) {
        int inside = 0;
        for (run.x = 0; run.x < p->output.width; run.x++, moved += step) {
            if (!inside || run.x > inner) inside = npu_m_find_taps(taps, p, call, &run), moved = 0;
            for (run.channel = call->channels.begin; run.channel < call->channels.end;
                 run.channel += NPU_RUN) {
                run.count = npu_min(NPU_RUN, call->channels.end - run.channel);
                npu_m_sum_taps(sums, taps, count, moved + run.channel,
                               (const int8_t *)call->in[NPU_WEIGHTS] + run.channel, channels,
                               run.count);
                finish(p, call, sums, &run);
            }
        }
    }
}
