/* From a camera's bytes to pixels, bit for bit as in numerics/camera.py. */
#ifndef NPU_CAMERA_H
#define NPU_CAMERA_H

#include "kernels/window.h"

enum { NPU_PIXEL = 4 }; /* the most channels that a pixel has */

/* The frame is the crop, or a tile of it. NV12 has its luma there, and its pairs of chroma apart.
 */
enum { NPU_FRAME = 0, NPU_CHROMA = 6 };

typedef struct {
    int32_t c0, c1, c2, c3;
} npu_channels;

/* Along one axis: the margins around the frame, and whether it starts amid a pair of chroma. */
typedef struct {
    int32_t before, after, phase;
} npu_camera_axis;

/* One output of the colour matrix: weights in 256ths, and the offset that both biases make. */
typedef struct {
    int32_t c0, c1, c2, offset;
} npu_mix;

typedef struct {
    npu_tensor chroma;
    npu_camera_axis rows, columns;
    npu_channels order;
    int32_t converts;
    npu_mix first, second, third;
} npu_camera;

NPU_INLINE int npu_is_in_frame(const npu_tensor *frame, int32_t y, int32_t x) {
    return y >= 0 && y < frame->height && x >= 0 && x < frame->width;
}

NPU_INLINE void npu_read_pixel(int32_t *pixel, const npu_camera *camera, const npu_tensor *frame,
                               const npu_call *call, int32_t y, int32_t x) {
    int32_t stored[NPU_PIXEL] = {0, 0, 0, 0};
    const uint8_t *bytes = (const uint8_t *)call->in[NPU_FRAME] + npu_index(frame, y, x, 0);
    for (int32_t c = 0; c < frame->channels && c < NPU_PIXEL; c++) stored[c] = bytes[c];
    if (call->in[NPU_CHROMA]) {
        const int32_t row = (y + camera->rows.phase) / 2, column = (x + camera->columns.phase) / 2;
        bytes = (const uint8_t *)call->in[NPU_CHROMA] + npu_index(&camera->chroma, row, column, 0);
        stored[1] = bytes[0];
        stored[2] = bytes[1];
    }
    pixel[0] = stored[camera->order.c0];
    pixel[1] = stored[camera->order.c1];
    pixel[2] = stored[camera->order.c2];
    pixel[3] = stored[camera->order.c3];
}

NPU_INLINE int32_t npu_mixed(const npu_mix *mix, int32_t a, int32_t b, int32_t c) {
    return npu_min(npu_max((mix->c0 * a + mix->c1 * b + mix->c2 * c + mix->offset) >> 8, 0), 255);
}

NPU_INLINE void npu_convert_colours(int32_t *pixel, const npu_camera *camera) {
    const int32_t a = pixel[0], b = pixel[1], c = pixel[2];
    if (!camera->converts) return;
    pixel[0] = npu_mixed(&camera->first, a, b, c);
    pixel[1] = npu_mixed(&camera->second, a, b, c);
    pixel[2] = npu_mixed(&camera->third, a, b, c);
}

#ifdef NPU_CHECKS
/* The frame has passed `has_input`. */
static int is_camera(const site *s, const npu_camera *camera, const npu_tensor *frame) {
    const npu_channels *order = &camera->order;
    const int32_t down = camera->rows.phase, across = camera->columns.phase;
    if (npu_type_size(frame->type) != 1 || frame->channels < 1 || !is_contiguous(frame)) return 0;
    if (!within(order->c0 | order->c1 | order->c2 | order->c3, 0, NPU_PIXEL - 1)) return 0;
    if (!is_given(s, NPU_CHROMA) || !frame->height || !frame->width) return 1;
    if (!within(down | across, 0, 1) || camera->chroma.channel_stride != 1) return 0;
    const shape pairs = {(frame->height + down + 1) / 2, (frame->width + across + 1) / 2, 2};
    return has_input(s, NPU_CHROMA, &camera->chroma, pairs) &&
           npu_type_size(camera->chroma.type) == 1;
}
#endif

#endif
