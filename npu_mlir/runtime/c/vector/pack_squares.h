/* Decides whether winograd.h computes a layer, and transforms its weights. */
#ifndef NPU_VECTOR_PACK_SQUARES_H
#define NPU_VECTOR_PACK_SQUARES_H

#include "vector/packed.h"
#include "vector/weights.h"

enum {
    NPU_LEAST_SQUARES = 12,    /* to pay for fetching the weights, which the transform enlarges */
    NPU_CACHED_PAIRS = 64 * 64 /* of channels, whose weights stay in the second cache */
};

NPU_INLINE int npu_is_plain_three(const npu_window_axis *axis) {
    return axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
}

/* With large squares, a transformed weight is up to 144 of the plain ones, and must fit int16.
 * 64 times a sum must fit int32, for any input. */
NPU_INLINE int npu_allows_large_squares(const npu_weights *w) {
    const npu_span channels = w->call->channels;
    const int32_t size = 9 * w->p->input.channels;
    for (ptrdiff_t channel = channels.begin; channel < channels.end; channel++) {
        int32_t total = 0, largest = 0;
        for (int32_t i = 0; i < size; i++) {
            const int32_t weight = npu_weight(w, channel * size + i);
            total += npu_max(weight, -weight);
            largest = npu_max(largest, npu_max(weight, -weight));
        }
        if (largest > INT16_MAX / 144 || total > INT32_MAX / 64 / 128) return 0;
    }
    return 1;
}

/* The side of the squares, or 1 for the direct sum. Transformed inputs are int16, whose products
 * are half as fast as a dot product of bytes. Only large squares beat that, if they are full and
 * many. */
NPU_INLINE int32_t npu_choose_side(const npu_weights *w, int32_t word) {
    const npu_product *p = w->p;
    const int32_t depth = p->input.channels, outputs = p->output.channels;
    const int64_t width = p->output.width, rows = w->call->rows.end - w->call->rows.begin;
    const int dots = NPU_HAS_BYTE_DOT && word == NPU_FOUR_BYTES;
    const int32_t narrowest = dots ? 64 : 16;
    if (!npu_is_plain_three(&p->window.rows) || !npu_is_plain_three(&p->window.columns) ||
        p->groups != 1 || p->input.type == NPU_I16)
        return 1;
    if (depth < narrowest || depth > 1024 || outputs < narrowest || width < 3) return 1;
    const int64_t large = (width + 3) / 4 * ((rows + 3) / 4);
    const int pays =
        dots ? large >= 3 * NPU_LEAST_SQUARES
             : large >= NPU_LEAST_SQUARES || (int64_t)depth * outputs <= NPU_CACHED_PAIRS;
    if (word != NPU_ONE_REAL && 16 * large < 1.4 * width * rows && pays &&
        npu_allows_large_squares(w))
        return 4;
    if (word == NPU_FOUR_BYTES || (word == NPU_TWO_SHORTS && !NPU_HAS_SMALL_SQUARES)) return 1;
    const int32_t height = p->output.height;
    return height >= 4 && (width + 1) / 2 * (height / 2) >= NPU_LEAST_SQUARES ? 2 : 1;
}

/* The transform of three taps, which lie `step` apart, in place: twice the textbook's for small
 * squares, and 24 times for large ones, whose last tap npu_collect doubles. */
NPU_INLINE void npu_spread_taps(double *taps, int step, int32_t side) {
    const double a = taps[0], b = taps[step], c = taps[2 * step];
    const double small[] = {2 * a, a + b + c, a - b + c, 2 * c};
    const double large[] = {
        6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 12 * c};
    for (int i = 0; i < side + 2; i++) taps[i * step] = side == 2 ? small[i] : large[i];
}

/* `taps` is a grid of side + 2 rows and columns, with the window in its corner. */
NPU_INLINE void npu_spread_window(double *taps, int32_t side) {
    const int span = side + 2;
    for (int row = 0; row < 3; row++) npu_spread_taps(taps + span * row, 1, side);
    for (int column = 0; column < span; column++) npu_spread_taps(taps + column, span, side);
}

#endif
