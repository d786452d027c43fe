/* Convolutions take their output a tile at a time: a few pixels that follow each other. */
#ifndef NPU_MCU_TILE_H
#define NPU_MCU_TILE_H

#include "kernels/product.h"
#include "mcu/traits.h"

typedef struct {
    int32_t y, x;
} npu_position;

NPU_TEMPLATE npu_position npu_next_position(npu_position at, const npu_tensor *t) {
    if (++at.x == t->width) at.x = 0, at.y++;
    return at;
}

/* The elements from one pixel of a tile to the next. */
NPU_TEMPLATE int32_t npu_tile_stride(const npu_tensor *t) {
    return t->width == 1 ? t->row_stride : t->pixel_stride;
}

NPU_TEMPLATE int npu_rows_abut(const npu_tensor *t) {
    return !t->ring && t->row_stride == t->width * npu_tile_stride(t);
}

NPU_TEMPLATE int32_t npu_most_pixels(const npu_product *p) {
    return p->output.height * p->output.width < NPU_PIXELS ? 1 : NPU_PIXELS;
}

/* A tile runs on into the next row if the memory does. What is left goes a pixel at a time. */
NPU_TEMPLATE int32_t npu_tile_pixels(const npu_product *p, const npu_call *call, npu_position at,
                                     int32_t traits) {
    const int32_t width = p->output.width;
    const int runs_on = npu_rows_abut(&p->output) &&
                        (!(traits & NPU_ADDS_RESIDUAL) || npu_rows_abut(&p->residual.tensor));
    const int32_t left = (runs_on ? call->rows.end - at.y : 1) * width - at.x;
    return width % NPU_PIXELS == 0 || left >= NPU_PIXELS ? npu_most_pixels(p) : 1;
}

NPU_TEMPLATE int32_t npu_tile_channels(int32_t outputs, int32_t first) {
    return npu_min(NPU_CHANNELS, outputs % NPU_CHANNELS ? outputs - first : outputs);
}

/* The pixel that a 1x1 window sees. */
NPU_TEMPLATE const int8_t *npu_only_tap(const npu_product *p, const int8_t *image, int32_t size,
                                        npu_position at) {
    return npu_pixel(image, &p->input, size, at.y * p->window.rows.stride,
                     at.x * p->window.columns.stride);
}

/* Lays the taps of a window side by side, `bytes` of each and `pitch` apart. */
NPU_TEMPLATE void npu_copy_patch(int8_t *to, const npu_product *p, const int8_t *image,
                                 int32_t size, npu_position at, int32_t bytes, int32_t pitch) {
    const npu_window_axis rows = p->window.rows, columns = p->window.columns;
    const int32_t left = npu_tap(&columns, at.x, 0), step = p->input.pixel_stride * size;
    const int is_whole = left >= 0 && npu_tap(&columns, at.x, columns.size - 1) < p->input.width &&
                         step * columns.dilation == bytes && pitch == bytes;
    for (int32_t row = 0, y = npu_tap(&rows, at.y, 0); row < rows.size; row++, y += rows.dilation) {
        if ((uint32_t)y >= (uint32_t)p->input.height) {
            npu_vfill(to, p->input.zero_point, columns.size * pitch);
        } else if (is_whole) {
            npu_vcopy(to, npu_pixel(image, &p->input, size, y, left), columns.size * bytes);
        } else {
            const int8_t *const line = npu_pixel(image, &p->input, size, y, 0);
            for (int32_t k = 0, x = left; k < columns.size; k++, x += columns.dilation)
                if ((uint32_t)x < (uint32_t)p->input.width)
                    npu_vcopy(to + k * pitch, line + x * step, bytes);
                else
                    npu_vfill(to + k * pitch, p->input.zero_point, bytes);
        }
        to += columns.size * pitch;
    }
}

/* Points at the inputs of each pixel of a tile, and returns the position after it. `depth` counts
 * a tap's channels, `pitch` its places in a patch, and `length` all of those. The patches lie at
 * the end of the scratch. What fills the gaps meets weights of zero. */
NPU_TEMPLATE npu_position npu_find_patches(const int8_t **patches, int32_t pixels,
                                           const npu_product *p, const npu_call *call,
                                           const int8_t *image, int32_t size, npu_position at,
                                           int32_t depth, int32_t pitch, int32_t length,
                                           int32_t traits) {
    for (int32_t i = 0; i < pixels; i++, at = npu_next_position(at, &p->output)) {
        if (traits & NPU_IN_PLACE) {
            patches[i] = npu_only_tap(p, image, size, at);
            continue;
        }
        int8_t *const patch =
            (int8_t *)call->scratch + call->scratch_bytes - (i + 1) * length * size;
        npu_copy_patch(patch, p, image, size, at, depth * size, pitch * size);
        patches[i] = patch;
    }
    return at;
}

#endif
