/* Integer convolutions and dense layers. The scratch holds expanded 4-bit weights, then staged
 * inputs, and at its end the patches. */
#include "mcu/finish.h"
#include "mcu/multiply.h"

/* What a zero point of the weights takes off every sum of a pixel. */
NPU_TEMPLATE void npu_take_offset(npu_i32 *sums, int32_t channels, const int8_t *x, int32_t count,
                                  int32_t size, int32_t zero) {
    int32_t total = 0;
    NPU_EACH_VECTOR(k, n, NPU_LANES, count, total += npu_vsum(npu_vload(x + k * size, size, n), n));
    for (int32_t c = 0; c < channels; c += NPU_LANES)
        npu_vstore(sums + c, 4,
                   npu_vsub(npu_vload(sums + c, 4, NPU_LANES), npu_vsplat(total * zero)),
                   NPU_LANES);
}

NPU_OUTLINED void npu_add_sums(npu_i32 *sums, const npu_i32 *part, int32_t pixels,
                               int32_t channels) {
    for (; pixels > 0; pixels--, sums += NPU_CHANNELS, part += NPU_CHANNELS)
        npu_add_row(sums, part, channels);
}

/* The `outputs` channels of a tile from `first` on, which read the same patches. */
NPU_TEMPLATE void npu_convolve_tile(const npu_product *p, const npu_call *call, npu_position at,
                                    int32_t pixels, const int8_t *const *patches,
                                    npu_patch_shape shape, npu_stream *w, int32_t first,
                                    int32_t outputs, int32_t traits) {
    const int32_t size = npu_size(traits, NPU_WIDE_INPUT);
    const int32_t used = p->window.rows.size * p->window.columns.size * shape.pitch;
    int8_t *const room = (int8_t *)call->scratch;
    int8_t *const staged = traits & NPU_INT4 ? room + NPU_EXPANDED * shape.segment : room;
    const int8_t *x[NPU_PIXELS];
    npu_sums sums;
    union {
        npu_i32 part[NPU_PIXELS * NPU_CHANNELS];
        int64_t totals[NPU_PIXELS * NPU_CHANNELS];
    } more;
    for (int32_t c = 0; c < outputs; c += NPU_CHANNELS) {
        const int32_t count = npu_tile_channels(outputs, c);
        for (int32_t k = 0; k < shape.length; k += shape.segment) {
            const int32_t depth = npu_min(shape.segment, shape.length - k);
            npu_i32 *const part = k == 0 || traits & NPU_LONG_SUMS ? sums.ints : more.part;
            if (c == 0 || shape.segment < shape.length) {
                for (int32_t i = 0; i < pixels; i++) x[i] = patches[i] + k * size;
                npu_stage(x, pixels, depth, staged, traits);
            }
            npu_multiply(x, pixels, w, depth, npu_round_up(count, NPU_CHANNEL_UNIT), part, room,
                         traits);
            for (int32_t i = 0; traits & NPU_OFFSET_WEIGHTS && i < pixels; i++)
                npu_take_offset(part + i * NPU_CHANNELS, count, patches[i] + k * size,
                                npu_min(depth, used - k), size, p->weight_zero_point);
            if (traits & NPU_LONG_SUMS)
                npu_add_long_sums(more.totals, part, pixels, count, k == 0);
            else if (k > 0)
                npu_add_sums(sums.ints, part, pixels, count);
        }
        if (traits & NPU_LONG_SUMS)
            npu_scale_long_sums(call, pixels, &sums, more.totals, first + c, count, traits);
        npu_finish_tile(p, call, at, pixels, &sums, first + c, count, traits);
    }
}

NPU_TEMPLATE void npu_mcu_conv_int(const npu_product *p, const npu_call *call, int32_t traits) {
    const int32_t depth = p->input.channels / p->groups, outputs = p->output.channels / p->groups;
    const int32_t size = npu_size(traits, NPU_WIDE_INPUT);
    const npu_patch_shape shape = npu_patch_shape_of(p, depth, traits);
    for (npu_position at = {call->rows.begin, 0}, next = at; at.y < call->rows.end; at = next) {
        const int32_t pixels = npu_tile_pixels(p, call, at, traits);
        npu_stream w = {(const int8_t *)call->in[NPU_WEIGHTS],
                        (const int8_t *)call->in[NPU_WEIGHT_TABLE]};
        for (int32_t group = 0; group < p->groups; group++) {
            const int8_t *patches[NPU_PIXELS];
            const int8_t *const image = (const int8_t *)call->in[NPU_INPUT] + group * depth * size;
            next = npu_find_patches(patches, pixels, p, call, image, size, at, depth, shape.pitch,
                                    shape.length, traits);
            npu_convolve_tile(p, call, at, pixels, patches, shape, &w, group * outputs, outputs,
                              traits);
        }
    }
}
