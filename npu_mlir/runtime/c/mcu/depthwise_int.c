/* Integer depthwise layers. The weights are int16, without their zero point, and come tap by tap
 * for each NPU_TAP_CHANNELS channels. */
#include "mcu/finish.h"
#include "mcu/taps.h"

/* Whole blocks of the channels from `first` on. */
NPU_TEMPLATE void npu_tap_blocks(const int8_t *const *taps, int32_t count, const npu_i16 *weights,
                                 int32_t first, int32_t channels, npu_i32 *sums, int32_t size) {
    for (const int32_t end = first + channels; first < end; first += NPU_TAP_CHANNELS) {
        npu_tap_dots(taps, count, first, weights, sums, size);
        weights += count * NPU_TAP_CHANNELS, sums += NPU_TAP_CHANNELS;
    }
}

#define NPU_OUTLINE_TAPS(name, number, size)                                                       \
    NPU_OUTLINED void name(const int8_t *const *taps, const npu_i16 *weights, int32_t first,       \
                           npu_i32 *sums, int32_t channels, int32_t count) {                       \
        (void)count, npu_tap_blocks(taps, number, weights, first, channels, sums, size);           \
    }
NPU_OUTLINE_TAPS(npu_nine_taps, 9, 1)
NPU_OUTLINE_TAPS(npu_nine_wide_taps, 9, 2)
NPU_OUTLINE_TAPS(npu_any_taps, count, 1)
NPU_OUTLINE_TAPS(npu_any_wide_taps, count, 2)

/* The channels after the last whole block. */
NPU_TEMPLATE void npu_tap_rest(const int8_t *const *taps, int32_t count, const npu_i16 *weights,
                               int32_t first, int32_t channels, npu_i32 *sums, int32_t size) {
    for (int32_t c = 0; c < channels; c += NPU_LANES) {
        const int32_t n = npu_min(NPU_LANES, channels - c);
        npu_ints sum = npu_vsplat(0);
        for (int32_t tap = 0; tap < count; tap++) {
            const npu_ints w = npu_vload(weights + tap * NPU_TAP_CHANNELS + c, 2, NPU_LANES);
            sum = npu_vadd(sum, npu_vmul(npu_vload(taps[tap] + (first + c) * size, size, n), w));
        }
        npu_vstore(sums + c, 4, sum, NPU_LANES);
    }
}

NPU_TEMPLATE void npu_sum_taps(const int8_t *const *taps, int32_t count, const npu_i16 *weights,
                               int32_t first, int32_t channels, npu_i32 *sums, int32_t size) {
    const int32_t whole = channels & -NPU_TAP_CHANNELS;
    (count == 9  ? size == 1 ? npu_nine_taps : npu_nine_wide_taps
     : size == 1 ? npu_any_taps
                 : npu_any_wide_taps)(taps, weights, first, sums, whole, count);
    npu_tap_rest(taps, count, weights + whole * count, first + whole, channels - whole,
                 sums + whole, size);
}

NPU_TEMPLATE void npu_mcu_depthwise_int(const npu_product *p, const npu_call *call,
                                        int32_t traits) {
    const int32_t count = p->window.rows.size * p->window.columns.size,
                  outputs = p->output.channels;
    const int32_t size = npu_size(traits, NPU_WIDE_INPUT);
    const int8_t *taps[NPU_MOST_TAPS * (int)NPU_PIXELS];
    npu_sums sums;
    npu_fill_padding(p, call, size);
    for (npu_position at = {call->rows.begin, 0}, next = at; at.y < call->rows.end; at = next) {
        const int32_t pixels = npu_tile_pixels(p, call, at, traits);
        for (int32_t i = 0; i < pixels; i++, next = npu_next_position(next, &p->output))
            npu_find_taps(taps + i * count, p, call, size, next);
        for (int32_t c = 0; c < outputs; c += NPU_CHANNELS) {
            const int32_t channels = npu_tile_channels(outputs, c);
            const npu_i16 *const weights = (const npu_i16 *)call->in[NPU_WEIGHTS] + c * count;
            for (int32_t i = 0; i < pixels; i++)
                npu_sum_taps(taps + i * count, count, weights, c, channels,
                             sums.ints + i * NPU_CHANNELS, size);
            npu_finish_short_sums(p, call, at, pixels, &sums, c, channels, traits);
        }
    }
}
