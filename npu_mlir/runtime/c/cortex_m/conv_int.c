/* int8 convolution with one group, after an instruction set's header. Weights come in blocks of
 * NPU_M_CHANNELS by NPU_M_DEPTH. The scratch holds one patch, then the staged patches. */
#include "cortex_m/finish.h"

/* The inputs of one output pixel, side by side. What follows them meets weights of zero. */
NPU_INLINE const int8_t *npu_m_patch(const npu_product *p, const npu_call *call, npu_run run) {
    const npu_window *window = &p->window;
    const int8_t *image = call->in[NPU_INPUT];
    const int32_t channels = p->input.channels, columns = window->columns.size;
    const npu_span inside = npu_taps_inside(&window->columns, run.x, p->input.width);
    const int adjacent = p->input.pixel_stride * window->columns.dilation == channels;
    const int32_t together = adjacent ? inside.end - inside.begin : 1;
    int8_t *to = call->scratch;
    for (int32_t row = 0; row < window->rows.size; row++, to += columns * channels) {
        const int32_t y = npu_tap(&window->rows, run.y, row);
        const int is_inside = y >= 0 && y < p->input.height;
        if (!is_inside || inside.end - inside.begin < columns)
            __builtin_memset(to, p->input.zero_point, (size_t)columns * channels);
        for (int32_t k = inside.begin; is_inside && k < inside.end; k += together) {
            const int8_t *from =
                image + npu_index(&p->input, y, npu_tap(&window->columns, run.x, k), 0);
            if (window->rows.size * columns == 1 && channels % NPU_M_DEPTH == 0) return from;
            __builtin_memcpy(to + k * channels, from, (size_t)together * channels);
        }
    }
    return call->scratch;
}

/* By itself, so that the inner kernel has the registers. */
static __attribute__((noinline)) void npu_m_multiply(const void *staged, const int8_t *weights,
                                                     int32_t depth, int32_t channels,
                                                     int32_t *sums) {
    for (const int32_t *end = sums + channels; sums < end; sums += NPU_M_CHANNELS) {
        npu_m_dots(staged, weights, depth, sums);
        weights += NPU_M_CHANNELS * depth;
    }
}

NPU_KERNEL void npu_cortex_m_conv_int(const npu_product *p, const npu_call *call) {
    const int32_t size = p->window.rows.size * p->window.columns.size * p->input.channels;
    const int32_t depth = (size + NPU_M_DEPTH - 1) & -NPU_M_DEPTH, end = call->channels.end;
    int32_t sums[NPU_M_PIXELS][NPU_RUN];
    npu_run pixels[NPU_M_PIXELS] = {{0, 0, 0, 0}}, next = {call->rows.begin, 0, 0, 0};
    while (next.y < call->rows.end) {
        const void *staged = NULL;
        int32_t count = 0;
        for (; count < NPU_M_PIXELS && next.y < call->rows.end; count++) {
            pixels[count] = next;
            staged = npu_m_stage(npu_m_patch(p, call, next), depth, count,
                                 (int8_t *)call->scratch + depth);
            if (++next.x == p->output.width) next.x = 0, next.y++;
        }
        for (int32_t channel = call->channels.begin; channel < end; channel += NPU_RUN) {
            const int8_t *weights = (const int8_t *)call->in[NPU_WEIGHTS] + channel * depth;
            const int32_t channels = npu_min(NPU_RUN, end - channel);
            npu_m_multiply(staged, weights, depth, channels, sums[0]);
            for (int32_t pixel = 0; pixel < count; pixel++) {
                const npu_run run = {pixels[pixel].y, pixels[pixel].x, channel, channels};
                npu_m_finish(p, call, sums[pixel], run);
            }
        }
    }
}
