/* int8 depthwise convolution, after an instruction set's header. The scratch is a pixel of padding.
 */
#include "cortex_m/finish.h"

enum { NPU_M_MOST_TAPS = 49 };

NPU_KERNEL void npu_cortex_m_depthwise_int(const npu_product *p, const npu_call *call) {
    const int32_t channels = p->output.channels, columns = p->window.columns.size;
    const int32_t count = p->window.rows.size * columns;
    const int8_t *taps[NPU_M_MOST_TAPS], *padding = call->scratch;
    __builtin_memset(call->scratch, p->input.zero_point, (size_t)channels);
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        for (int32_t row = 0, tap = 0; tap < count; row++) {
            const int32_t y = npu_tap(&p->window.rows, run.y, row);
            const int8_t *line =
                y < 0 || y >= p->input.height
                    ? NULL
                    : (const int8_t *)call->in[NPU_INPUT] + npu_index(&p->input, y, 0, 0);
            for (int32_t k = 0; k < columns; k++, tap++) {
                const int32_t x = npu_tap(&p->window.columns, run.x, k);
                taps[tap] = line && x >= 0 && x < p->input.width ? line + x * p->input.pixel_stride
                                                                 : padding;
            }
        }
        const int8_t *weights = (const int8_t *)call->in[NPU_WEIGHTS] + run.channel;
        int32_t sums[NPU_RUN], i = 0;
        for (; i + NPU_M_LANES <= run.count; i += NPU_M_LANES)
            npu_m_taps(taps, count, run.channel + i, weights + i, channels, sums + i);
        for (; i < run.count; i++) {
            sums[i] = 0;
            for (int32_t tap = 0; tap < count; tap++)
                sums[i] += taps[tap][run.channel + i] * weights[tap * channels + i];
        }
        npu_m_finish(p, call, sums, run);
    }
}
