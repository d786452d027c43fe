/* An integer convolution that reads a camera's frame, with no image in between. */
#include "kernels/image_product.h"

enum { NPU_PATCH_TAPS = 64 }; /* how many pixels of a window are converted at a time */

/* Adds one tap's share of the border to each channel's sum. */
NPU_INLINE void npu_add_border(int64_t *sums, const npu_image_product *p,
                               const npu_channels *border, const int8_t *weights,
                               ptrdiff_t filter_size, int32_t count) {
    const int64_t pixel[NPU_PIXEL] = {border->c0, border->c1, border->c2, border->c3};
    for (int32_t i = 0; i < count; i++, weights += filter_size)
        for (int32_t c = 0; c < p->depth; c++)
            sums[i] += pixel[c] * (weights[c] - p->product.weight_zero_point);
}

NPU_INLINE int32_t npu_dot_pixels(const int16_t *pixels, const int8_t *weights, int16_t zero,
                                  int32_t count) {
    int32_t sum = 0;
    for (int32_t k = 0; k < count; k++) sum += pixels[k] * (int16_t)(weights[k] - zero);
    return sum;
}

/* Adds the taps from `first` to `end` to sums that count in 256ths. */
NPU_INLINE void npu_add_taps(int64_t *sums, const npu_image_product *p, const npu_call *call,
                             npu_run run, int32_t first, int32_t end) {
    const npu_window *window = &p->product.window;
    const ptrdiff_t filter_size = (ptrdiff_t)window->rows.size * window->columns.size * p->depth;
    const int8_t *filters = (const int8_t *)call->in[NPU_WEIGHTS] + run.channel * filter_size;
    int16_t patch[NPU_PATCH_TAPS * (int)NPU_PIXEL];
    int32_t count = 0;
    for (int32_t tap = first; tap < end; tap++) {
        const int32_t y = npu_tap(&window->rows, run.y, tap / window->columns.size);
        const int32_t x = npu_tap(&window->columns, run.x, tap % window->columns.size);
        const npu_channels *border = npu_border_at(p, y, x);
        int32_t pixel[NPU_PIXEL] = {0, 0, 0, 0};
        if (border) {
            npu_add_border(sums, p, border, filters + tap * p->depth, filter_size, run.count);
        } else {
            npu_read_pixel(pixel, &p->camera, &p->product.input, call, y, x);
            npu_convert_colours(pixel, &p->camera);
        }
        for (int32_t c = 0; c < p->depth; c++) patch[count++] = (int16_t)pixel[c];
    }
    for (int32_t i = 0; i < run.count; i++)
        sums[i] +=
            (int64_t)256 * npu_dot_pixels(patch, filters + i * filter_size + first * p->depth,
                                          (int16_t)p->product.weight_zero_point, count);
}

NPU_KERNEL void npu_aipp_conv(const npu_image_product *p, const npu_call *call) {
    const int32_t taps = p->product.window.rows.size * p->product.window.columns.size;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->product.output);) {
        int64_t sums[NPU_RUN];
        for (int32_t i = 0; i < run.count; i++) sums[i] = 128;
        for (int32_t first = 0; first < taps; first += NPU_PATCH_TAPS)
            npu_add_taps(sums, p, call, run, first, npu_min(first + NPU_PATCH_TAPS, taps));
        for (int32_t i = 0; i < run.count; i++) sums[i] >>= 8;
        npu_finish_sums(&p->product, call, sums, run);
    }
}
