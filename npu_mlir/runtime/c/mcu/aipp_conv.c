/* A convolution of one segment that reads a camera's frame. Its patches are int16, which hold the
 * pixels less 128 in 256ths, as a border needs. The scratch is that of conv_int.c. */
#include "kernels/image_product.h"
#include "mcu/finish.h"
#include "mcu/multiply.h"

NPU_TEMPLATE void npu_read_patch(npu_i16 *to, const npu_image_product *p, const npu_call *call,
                                 npu_position at) {
    const npu_window *const window = &p->product.window;
    for (int32_t row = 0; row < window->rows.size; row++)
        for (int32_t k = 0; k < window->columns.size; k++) {
            const int32_t y = npu_tap(&window->rows, at.y, row),
                          x = npu_tap(&window->columns, at.x, k);
            const npu_channels *const border = npu_border_at(p, y, x);
            int32_t pixel[NPU_PIXEL];
            if (border) {
                pixel[0] = border->c0, pixel[1] = border->c1, pixel[2] = border->c2,
                pixel[3] = border->c3;
            } else {
                npu_read_pixel(pixel, &p->camera, &p->product.input, call, y, x);
                npu_convert_colours(pixel, &p->camera);
            }
            NPU_UNROLL(4)
            for (int32_t c = 0; c < NPU_PIXEL; c++)
                if (c < p->depth) *to++ = (int16_t)(pixel[c] * (border ? 1 : 256) - 32768);
        }
}

/* From 256ths to whole numbers. */
NPU_TEMPLATE void npu_round_sums(npu_i32 *sums, int32_t pixels, int32_t count) {
    for (int32_t i = 0; i < pixels; i++, sums += NPU_CHANNELS)
        for (int32_t c = 0; c < count; c += NPU_LANES) {
            const npu_ints sum = npu_vadd(npu_vload(sums + c, 4, NPU_LANES), npu_vsplat(128));
            npu_vstore(sums + c, 4, npu_vshr(sum, 8), NPU_LANES);
        }
}

NPU_TEMPLATE void npu_mcu_aipp_conv(const npu_image_product *image, const npu_call *call,
                                    int32_t traits) {
    const npu_product *const p = &image->product;
    const int32_t length = npu_patch_shape_of(p, image->depth, traits).length;
    int8_t *const room = (int8_t *)call->scratch;
    npu_sums sums;
    for (npu_position at = {call->rows.begin, 0}, next = at; at.y < call->rows.end; at = next) {
        const int32_t pixels = npu_tile_pixels(p, call, at, traits);
        const int8_t *x[NPU_PIXELS];
        npu_stream w = {(const int8_t *)call->in[NPU_WEIGHTS], NULL};
        for (int32_t i = 0; i < pixels; i++, next = npu_next_position(next, &p->output)) {
            npu_i16 *const patch = (npu_i16 *)(room + call->scratch_bytes) - (i + 1) * length;
            npu_read_patch(patch, image, call, next);
            x[i] = (const int8_t *)patch;
        }
        npu_stage(x, pixels, length, room, NPU_WIDE_INPUT);
        for (int32_t c = 0; c < p->output.channels; c += NPU_CHANNELS) {
            const int32_t count = npu_tile_channels(p->output.channels, c);
            npu_multiply(x, pixels, &w, length, npu_round_up(count, NPU_CHANNEL_UNIT), sums.ints,
                         room, NPU_WIDE_INPUT);
            npu_round_sums(sums.ints, pixels, count);
            npu_finish_short_sums(p, call, at, pixels, &sums, c, count, traits);
        }
    }
}
