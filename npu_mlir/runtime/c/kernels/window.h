/* The geometry of a sliding window. Padding after the image follows from the output's size. */
#ifndef NPU_WINDOW_H
#define NPU_WINDOW_H

#include "npu_access.h"

typedef struct {
    int32_t size, stride, dilation, padding;
} npu_window_axis;

typedef struct {
    npu_window_axis rows, columns;
} npu_window;

/* The input position that tap `k` sees, for output position `at`. */
NPU_INLINE int32_t npu_tap(const npu_window_axis *axis, int32_t at, int32_t k) {
    return at * axis->stride - axis->padding + k * axis->dilation;
}

/* The taps that lie inside an input of `length` positions. */
NPU_INLINE npu_span npu_taps_inside(const npu_window_axis *axis, int32_t at, int32_t length) {
    npu_span taps = {0, axis->size};
    while (taps.begin < taps.end && npu_tap(axis, at, taps.begin) < 0) taps.begin++;
    while (taps.begin < taps.end && npu_tap(axis, at, taps.end - 1) >= length) taps.end--;
    return taps;
}

/* Walks the taps of one output pixel that lie inside the image. */
typedef struct {
    npu_span rows, columns;
    int32_t row, column; /* in the window */
    int32_t y, x;        /* in the image */
} npu_patch;

NPU_INLINE npu_patch npu_patch_of(const npu_window *window, const npu_tensor *input, npu_run run) {
    npu_span rows = npu_taps_inside(&window->rows, run.y, input->height);
    npu_span columns = npu_taps_inside(&window->columns, run.x, input->width);
    npu_patch before_first = {rows, columns, rows.begin, columns.begin - 1, 0, 0};
    return before_first;
}

NPU_INLINE int npu_next_tap(npu_patch *patch, const npu_window *window, npu_run run) {
    if (++patch->column >= patch->columns.end) {
        patch->column = patch->columns.begin;
        patch->row++;
    }
    patch->y = npu_tap(&window->rows, run.y, patch->row);
    patch->x = npu_tap(&window->columns, run.x, patch->column);
    return patch->row < patch->rows.end && patch->column < patch->columns.end;
}

#ifdef NPU_CHECKS
static int is_window_axis(const npu_window_axis *axis, int32_t outputs) {
    if (axis->size < 0 || !within(axis->padding, -MAX_STRIDE, MAX_STRIDE)) return 0;
    if (!within(axis->stride, 1, MAX_STRIDE) || !within(axis->dilation, 1, MAX_STRIDE)) return 0;
    return times(outputs, axis->stride) + times(axis->size, axis->dilation) <= MAX_POSITION;
}

static int is_window(const npu_window *window, const npu_tensor *output) {
    return is_window_axis(&window->rows, output->height) &&
           is_window_axis(&window->columns, output->width);
}

static int64_t taps_of(const npu_window *window) {
    return times(window->rows.size, window->columns.size);
}
#endif

#endif
