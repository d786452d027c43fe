/* A depthwise window is a list of pointers. The scratch is the pixel that the padding repeats. */
#ifndef NPU_MCU_TAPS_H
#define NPU_MCU_TAPS_H

#include "mcu/tile.h"

enum { NPU_MOST_TAPS = 49 };

NPU_TEMPLATE void npu_fill_padding(const npu_product *p, const npu_call *call, int32_t size) {
    npu_vfill((int8_t *)call->scratch, p->input.zero_point, p->input.channels * size);
}

/* It may lie outside the image, where a pointer's arithmetic would be undefined. */
NPU_TEMPLATE const int8_t *npu_moved(const int8_t *at, ptrdiff_t bytes) {
    return (const int8_t *)((uintptr_t)at + (uintptr_t)bytes);
}

NPU_TEMPLATE void npu_find_taps(const int8_t **taps, const npu_product *p, const npu_call *call,
                                int32_t size, npu_position at) {
    const npu_window_axis rows = p->window.rows, columns = p->window.columns;
    const int8_t *const image = (const int8_t *)call->in[NPU_INPUT];
    const int8_t *const padding = (const int8_t *)call->scratch;
    const int32_t left = npu_tap(&columns, at.x, 0), step = p->input.pixel_stride * size;
    NPU_UNROLL_WINDOW
    for (int32_t row = 0; row < rows.size; row++, taps += columns.size) {
        const int32_t y = npu_tap(&rows, at.y, row);
        const int is_inside = (uint32_t)y < (uint32_t)p->input.height;
        const int8_t *const line = is_inside ? npu_pixel(image, &p->input, size, y, 0) : padding;
        NPU_UNROLL_WINDOW
        for (int32_t k = 0; k < columns.size; k++)
            taps[k] = is_inside ? npu_moved(line, (left + k * columns.dilation) * step) : padding;
    }
    taps -= rows.size * columns.size;
    if (left >= 0 && npu_tap(&columns, at.x, columns.size - 1) < p->input.width) return;
    NPU_UNROLL_WINDOW
    for (int32_t k = 0; k < columns.size; k++) {
        if ((uint32_t)(left + k * columns.dilation) < (uint32_t)p->input.width) continue;
        NPU_UNROLL_WINDOW
        for (int32_t row = 0; row < rows.size; row++) taps[row * columns.size + k] = padding;
    }
}

#endif
