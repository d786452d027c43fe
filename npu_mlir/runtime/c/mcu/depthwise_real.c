/* Float depthwise layers. The weights lie as those of conv_real.c. */
#include "mcu/finish_real.h"
#include "mcu/taps.h"

NPU_OUTLINED void npu_sum_real_taps(const int8_t *const *taps, int32_t count, const npu_f32 *w,
                                    int32_t first, int32_t channels, npu_f32 *sums) {
    NPU_EACH_VECTOR(c, n, NPU_REAL_LANES, channels, {
        npu_reals sum = npu_fload(w, NPU_REAL_LANES);
        w += NPU_REAL_LANES;
        for (int32_t tap = 0; tap < count; tap++, w += NPU_REAL_LANES)
            sum = npu_fadd(sum, npu_fmul(npu_fload(taps[tap] + 4 * (first + c), n),
                                         npu_fload(w, NPU_REAL_LANES)));
        npu_fstore(sums + c, sum, NPU_REAL_LANES);
    });
}

NPU_TEMPLATE void npu_mcu_depthwise_real(const npu_product *p, const npu_call *call,
                                         int32_t traits) {
    const int32_t count = p->window.rows.size * p->window.columns.size,
                  outputs = p->output.channels;
    const int8_t *taps[NPU_MOST_TAPS];
    npu_f32 sums[NPU_CHANNELS];
    npu_fill_padding(p, call, 4);
    for (npu_position at = {call->rows.begin, 0}; at.y < call->rows.end;
         at = npu_next_position(at, &p->output)) {
        npu_find_taps(taps, p, call, 4, at);
        for (int32_t c = 0; c < outputs; c += NPU_CHANNELS) {
            const npu_f32 *const weights = (const npu_f32 *)call->in[NPU_WEIGHTS] + c * (count + 1);
            npu_sum_real_taps(taps, count, weights, c, npu_tile_channels(outputs, c), sums);
            npu_finish_real_tile(p, call, at, 1, sums, c, npu_tile_channels(outputs, c), traits);
        }
    }
}
