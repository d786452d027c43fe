/* int8 convolution with one group, after an instruction set's header. Weights come in blocks of
 * NPU_M_CHANNELS by NPU_M_DEPTH. The scratch holds one patch, then the staged patches. */
#include "cortex_m/finish.h"

NPU_INLINE const int8_t *npu_m_pixel(const npu_product *p, const npu_call *call, int32_t y,
                                     int32_t x) {
    return (const int8_t *)call->in[NPU_INPUT] + npu_index(&p->input, y, x, 0);
}

NPU_INLINE int npu_m_ends_inside(const npu_product *p) {
    return npu_tap(&p->window.rows, p->output.height - 1, 0) < p->input.height &&
           npu_tap(&p->window.columns, p->output.width - 1, 0) < p->input.width;
}

/* The inputs of one output pixel, side by side. What follows them meets weights of zero. */
NPU_M_OUTLINED const int8_t *npu_m_patch(const npu_product *p, const npu_call *call, npu_run run) {
    const npu_window *window = &p->window;
    const int32_t channels = p->input.channels, length = window->columns.size * channels;
    const npu_span inside = npu_taps_inside(&window->columns, run.x, p->input.width);
    const int32_t step = p->input.pixel_stride * window->columns.dilation;
    const int32_t first = inside.begin * channels, end = inside.end * channels;
    const int32_t piece = step == channels ? end - first : channels;
    const int32_t x = npu_tap(&window->columns, run.x, inside.begin);
    int8_t *to = (int8_t *)call->scratch;
    for (int32_t row = 0; row < window->rows.size; row++, to += length) {
        const int32_t y = npu_tap(&window->rows, run.y, row);
        const int is_inside = y >= 0 && y < p->input.height && first < end;
        if (!is_inside || end - first < length)
            __builtin_memset(to, p->input.zero_point, (size_t)length);
        if (!is_inside) continue;
        const int8_t *from = npu_m_pixel(p, call, y, x);
        for (int32_t at = first; at < end; at += piece, from += step)
            npu_m_copy(to + at, from, piece);
    }
    return (const int8_t *)call->scratch;
}

/* By itself, so that the inner kernel has the registers. */
NPU_M_OUTLINED void npu_m_multiply(const void *staged, const int8_t *weights, int32_t depth,
                                   int32_t channels, int32_t *sums) {
    for (const int32_t *end = sums + channels; sums < end; sums += NPU_M_CHANNELS) {
        npu_m_dots(staged, weights, depth, sums);
        weights += NPU_M_CHANNELS * depth;
    }
}

NPU_KERNEL void npu_cortex_m_conv_int(const npu_product *p, const npu_call *call) {
    const int32_t size = p->window.rows.size * p->window.columns.size * p->input.channels;
    const int32_t depth = (size + NPU_M_DEPTH - 1) & -NPU_M_DEPTH, end = call->channels.end;
    const int in_place = size == p->input.channels && size == depth && !p->window.rows.padding &&
                         !p->window.columns.padding && npu_m_ends_inside(p);
    npu_m_finisher *const finish = npu_m_finisher_of(p, call);
    int32_t sums[NPU_M_PIXELS][NPU_RUN];
    npu_run pixels[NPU_M_PIXELS] = {{0, 0, 0, 0}}, next = {call->rows.begin, 0, 0, 0};
    while (next.y < call->rows.end) {
        const void *staged = NULL;
        int32_t count = 0;
        for (; count < NPU_M_PIXELS && next.y < call->rows.end; count++) {
            pixels[count] = next;
            const int8_t *patch = in_place ? npu_m_pixel(p, call, next.y * p->window.rows.stride,
                                                         next.x * p->window.columns.stride)
                                           : npu_m_patch(p, call, next);
            staged = npu_m_stage(patch, depth, count, (int8_t *)call->scratch + depth);
            if (++next.x == p->output.width) next.x = 0, next.y++;
        }
        for (int32_t channel = call->channels.begin; channel < end; channel += NPU_RUN) {
            const int8_t *weights = (const int8_t *)call->in[NPU_WEIGHTS] + channel * depth;
            const int32_t channels = npu_min(NPU_RUN, end - channel);
            npu_m_multiply(staged, weights, depth, channels, sums[0]);
            for (int32_t pixel = 0; pixel < count; pixel++) {
                const npu_run run = {pixels[pixel].y, pixels[pixel].x, channel, channels};
                finish(p, call, sums[pixel], &run);
            }
        }
    }
}
