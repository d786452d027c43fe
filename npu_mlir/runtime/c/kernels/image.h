/* The parameters of `aipp`, and the pixel of the frame that each of its outputs shows. */
#ifndef NPU_IMAGE_H
#define NPU_IMAGE_H

#include "kernels/camera.h"
#include "npu_fixed.h"

enum { NPU_REGION = 1 };

typedef struct {
    float mean, scale, fill;
} npu_normalization;

/* The window is one pixel, whose padding places the frame. Integers count in units of `step`. */
typedef struct {
    npu_tensor input, output;
    npu_window window;
    npu_camera camera;
    float step;
    int32_t ties_away;
    npu_bounds bounds;
    npu_normalization c0, c1, c2, c3;
} npu_image;

/* Two neighbours in the frame, and the second one's weight in 256ths. */
typedef struct {
    int32_t before, after, weight;
} npu_neighbours;

/* Spreads `count` positions from `first` to `last`, which are first brought inside the frame. */
NPU_INLINE npu_neighbours npu_neighbours_of(int32_t at, int32_t count, int32_t first, int32_t last,
                                            int32_t length) {
    first = npu_clamp(first, 0, length - 1);
    last = npu_clamp(last, first, length - 1);
    const int32_t span = (last - first) << 16, gaps = npu_max(count - 1, 1);
    const int32_t position = npu_min(at * ((span + gaps / 2) / gaps), span);
    const int32_t before = first + (position >> 16);
    npu_neighbours found = {before, npu_min(before + 1, last), position >> 8 & 255};
    return found;
}

NPU_INLINE void npu_read_region(int32_t *pixel, const npu_image *p, const npu_call *call,
                                npu_run run) {
    const npu_i32 *region = (const npu_i32 *)call->in[NPU_REGION];
    const npu_neighbours y =
        npu_neighbours_of(run.y, p->output.height, region[1], region[3], p->input.height);
    const npu_neighbours x =
        npu_neighbours_of(run.x, p->output.width, region[0], region[2], p->input.width);
    for (int32_t c = 0; c < NPU_PIXEL; c++) pixel[c] = 1 << 15;
    for (int below = 0; below < 2; below++)
        for (int right = 0; right < 2; right++) {
            const int32_t weight =
                (below ? y.weight : 256 - y.weight) * (right ? x.weight : 256 - x.weight);
            int32_t corner[NPU_PIXEL];
            npu_read_pixel(corner, &p->camera, &p->input, call, below ? y.after : y.before,
                           right ? x.after : x.before);
            for (int32_t c = 0; c < NPU_PIXEL; c++) pixel[c] += weight * corner[c];
        }
    for (int32_t c = 0; c < NPU_PIXEL; c++) pixel[c] >>= 16;
}

/* For a position in the margins, it returns 0 and leaves the pixel alone. */
NPU_INLINE int npu_find_pixel(int32_t *pixel, const npu_image *p, const npu_call *call,
                              npu_run run) {
    const int32_t y = npu_tap(&p->window.rows, run.y, 0), x = npu_tap(&p->window.columns, run.x, 0);
    if (call->in[NPU_REGION])
        npu_read_region(pixel, p, call, run);
    else if (npu_is_in_frame(&p->input, y, x))
        npu_read_pixel(pixel, &p->camera, &p->input, call, y, x);
    else
        return 0;
    npu_convert_colours(pixel, &p->camera);
    return 1;
}

#ifdef NPU_CHECKS
static int check_npu_image(const site *s, const npu_image *p) {
    const npu_tensor *frame = &p->input;
    if (!has_output(s, &p->output) || p->output.channels > NPU_PIXEL) return 0;
    if (!has_input(s, NPU_FRAME, frame, shape_of(frame)) || !is_camera(s, &p->camera, frame))
        return 0;
    if (!is_given(s, NPU_REGION)) return is_window(&p->window, &p->output);
    return within(frame->height, 1, MAX_FRAME) && within(frame->width, 1, MAX_FRAME) &&
           has_table(s, NPU_REGION, 4, 4);
}
#endif

#endif
