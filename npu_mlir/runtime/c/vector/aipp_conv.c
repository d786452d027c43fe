/* Each lane takes one output pixel. Its window's pixels count in 256ths, as the border's do. */
#include "kernels/image_product.h"
#include "vector/camera.h"
#include "vector/doubles.h"
#include "vector/rescale_values.h"
#include "vector/values.h"

enum {
    NPU_STRETCH_VECTORS = 4,
    NPU_STRETCH = NPU_STRETCH_VECTORS * NPU_LANES,
    NPU_LONGEST_FILTER = 160
};

/* One value for each of some pixels in a row. */
typedef npu_ints npu_stretch[NPU_STRETCH_VECTORS];

NPU_INLINE int64_t npu_brightest(npu_channels pixel, int64_t so_far) {
    const int64_t values[] = {pixel.c0, pixel.c1, pixel.c2, pixel.c3};
    for (int c = 0; c < NPU_PIXEL; c++)
        if (values[c] > so_far || -values[c] > so_far)
            so_far = values[c] < 0 ? -values[c] : values[c];
    return so_far;
}

/* The sums must fit 32 bits. */
NPU_INLINE int npu_accepts_aipp_conv(const npu_image_product *p) {
    const npu_product *q = &p->product;
    const int64_t filter = (int64_t)q->window.rows.size * q->window.columns.size * p->depth;
    const int64_t pixel = npu_brightest(p->margin_pixel, npu_brightest(p->padding_pixel, 1 << 16));
    const int32_t weight = 128 + npu_max(q->weight_zero_point, -q->weight_zero_point);
    return npu_can_fetch(&q->input) && npu_can_write_ints(&q->output, &q->bounds) &&
           filter <= NPU_LONGEST_FILTER && filter * pixel * weight < INT32_MAX - 128;
}

/* What one tap sees in row y of the frame, from column x on, for each channel. */
NPU_VECTOR void npu_see_tap(npu_stretch *seen, const npu_image_product *p, const npu_call *call,
                            int32_t y, int32_t x) {
    const npu_tensor *frame = &p->product.input;
    const npu_camera_axis *rows = &p->camera.rows, *columns = &p->camera.columns;
    const npu_channels m = p->margin_pixel, q = p->padding_pixel;
    const int32_t margin[] = {m.c0, m.c1, m.c2, m.c3}, padding[] = {q.c0, q.c1, q.c2, q.c3};
    const int32_t row = npu_clamp(y, 0, frame->height - 1);
    const int32_t pads_row = -(y < -rows->before || y >= frame->height + rows->after);
    npu_stretch wanted, nearest, words;
    NPU_UNROLLED(i, NPU_STRETCH_VECTORS) {
        wanted[i] = x + (npu_lane_numbers() + i * NPU_LANES) * p->product.window.columns.stride;
        nearest[i] = npu_between(wanted[i], npu_splat(0), npu_splat(frame->width - 1));
    }
    npu_fetch_pixels(words, &p->camera, frame, call, row, nearest, NPU_STRETCH_VECTORS);
    for (int i = 0; i < NPU_STRETCH_VECTORS; i++) {
        const npu_ints inside = (wanted[i] == nearest[i]) & -(row == y);
        const npu_ints pads = (wanted[i] < -columns->before) |
                              (wanted[i] >= frame->width + columns->after) | pads_row;
        npu_ints pixels[NPU_PIXEL];
        npu_split_pixels(pixels, words[i], &p->camera);
        npu_convert_all_colours(pixels, &p->camera);
        for (int32_t c = 0; c < p->depth; c++)
            seen[c][i] = npu_where(inside, pixels[c] * 256,
                                   npu_where(pads, npu_splat(padding[c]), npu_splat(margin[c])));
    }
}

/* npu_finish_sums up to the bounds, for one channel. */
NPU_VECTOR void npu_rescale_stretch(npu_stretch sums, const npu_product *p, const npu_call *call,
                                    int32_t c) {
    const int32_t bias = call->in[NPU_BIAS] ? ((const npu_i32 *)call->in[NPU_BIAS])[c] : 0;
    if (p->rounding == NPU_ROUND_FLOAT) {
        for (int i = 0; i < NPU_STRETCH_VECTORS; i++) {
            const npu_reals sum =
                npu_divided(npu_accumulate(npu_splat_double(bias), sums[i], 0, 1), 1);
            sums[i] = npu_round_reals(sum * ((const npu_f32 *)call->in[NPU_MULTIPLIERS])[c]);
        }
        return;
    }
    const npu_factor factor = {((const npu_i32 *)call->in[NPU_MULTIPLIERS])[c],
                               ((const int8_t *)call->in[NPU_SHIFTS])[c]};
    NPU_UNROLLED(i, NPU_STRETCH_VECTORS) sums[i] += bias;
    if (npu_can_scale(factor))
        npu_align_values(sums, sums, NPU_STRETCH_VECTORS, 0, factor);
    else
        for (npu_i32 *at = (npu_i32 *)sums; at < (npu_i32 *)sums + NPU_STRETCH; at++)
            *at = npu_rescale(*at, factor);
}

NPU_VECTOR void npu_filter_stretch(npu_stretch *seen, int32_t filter, const npu_product *p,
                                   const npu_call *call, npu_run run) {
    const int32_t pixels = npu_min(p->output.width - run.x, NPU_STRETCH);
    npu_stretch planes[NPU_RUN];
    for (int32_t c = 0; c < run.count; c++) {
        const int8_t *weights =
            (const int8_t *)call->in[NPU_WEIGHTS] + (ptrdiff_t)(run.channel + c) * filter;
        npu_stretch sums = {{0}}, results;
        for (int32_t k = 0; k < filter; k++)
            NPU_UNROLLED(i, NPU_STRETCH_VECTORS)
                sums[i] += seen[k][i] * (weights[k] - p->weight_zero_point);
        NPU_UNROLLED(i, NPU_STRETCH_VECTORS) results[i] = (sums[i] + 128) >> 8;
        npu_rescale_stretch(results, p, call, run.channel + c);
        __builtin_memcpy((npu_i32 *)planes + c * pixels, results, sizeof results);
    }
    const npu_grid grid = npu_transposed(npu_grid_of(&p->output, call->out, run, pixels));
    npu_write_ints(&grid, *planes, &p->bounds);
}

NPU_OUTLINED void npu_vector_aipp_conv(const npu_image_product *p, const npu_call *call) {
    const npu_window *w = &p->product.window;
    npu_stretch seen[NPU_LONGEST_FILTER];
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < p->product.output.width; x += NPU_STRETCH) {
            int32_t filter = 0;
            for (int32_t row = 0; row < w->rows.size; row++)
                for (int32_t column = 0; column < w->columns.size; column++, filter += p->depth)
                    npu_see_tap(seen + filter, p, call, npu_tap(&w->rows, y, row),
                                npu_tap(&w->columns, x, column));
            for (int32_t c = call->channels.begin; c < call->channels.end; c += NPU_RUN)
                npu_filter_stretch(seen, filter, &p->product, call,
                                   (npu_run){y, x, c, npu_min(call->channels.end - c, NPU_RUN)});
        }
}
