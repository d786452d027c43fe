/* From a camera's bytes to pixels, bit for bit as in numerics/camera.py. */
#ifndef NPU_CAMERA_H
#define NPU_CAMERA_H

#include "npu_access.h"

enum { NPU_PIXEL = 4 }; /* the most channels that a pixel has */

typedef struct {
    int32_t c0, c1, c2, c3;
} npu_channels;

/* Along one axis, `length` positions of the frame from `start` on follow `margin` of the image's,
 * which has `total` in all. */
typedef struct {
    int32_t start, length, margin, total;
} npu_crop;

/* One output of the colour matrix: weights in 256ths, and the offset that both biases make. */
typedef struct {
    int32_t c0, c1, c2, offset;
} npu_mix;

/* A `chroma_row` means NV12, whose interleaved chroma starts at that row of the frame. */
typedef struct {
    int32_t chroma_row, converts;
    npu_channels order;
    npu_crop rows, columns;
    npu_mix first, second, third;
} npu_camera;

NPU_INLINE int npu_is_cropped_in(const npu_crop *crop, int32_t at) {
    return at >= crop->margin && at < crop->margin + crop->length;
}

/* The channels of pixel (y, x) of the image, which lies within the crop. */
NPU_INLINE void npu_read_pixel(int32_t *pixel, const npu_camera *camera, const npu_tensor *t,
                               const uint8_t *frame, int32_t y, int32_t x) {
    int32_t stored[NPU_PIXEL] = {0, 0, 0, 0};
    y += camera->rows.start - camera->rows.margin;
    x += camera->columns.start - camera->columns.margin;
    const uint8_t *bytes = frame + npu_index(t, y, x, 0);
    for (int32_t c = 0; c < t->channels && c < NPU_PIXEL; c++) stored[c] = bytes[c];
    if (camera->chroma_row) {
        const uint8_t *chroma = frame + npu_index(t, camera->chroma_row + y / 2, x & ~1, 0);
        stored[1] = chroma[0];
        stored[2] = chroma[1];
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

#endif
