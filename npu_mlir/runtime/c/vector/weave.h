/* Stages the input of an integer depthwise convolution. A word takes one channel from several rows
 * of the window, so that one dot product sums a column of taps. */
#ifndef NPU_VECTOR_WEAVE_H
#define NPU_VECTOR_WEAVE_H

#include "vector/elements.h"
#include "vector/stage.h"

/* The input rows that make one staged row. A row of padding has no stride. */
typedef struct {
    const uint8_t *rows[4];
    ptrdiff_t strides[4];
} npu_strands;

/* Two rows make int16 pairs, and three or four make bytes. */
NPU_VECTOR void npu_weave_vector(uint8_t *to, const npu_strands *from, int32_t at, int32_t count,
                                 int32_t type, int rows) {
#if NPU_HAS_BYTE_DOT
    if (rows > 2) {
        npu_ints x[4];
        NPU_UNROLLED(i, 4)
            x[i] = i < rows ? npu_load_bytes(from->rows[i] + at, count) ^ NPU_SIGN_BITS : x[2];
        npu_interleave_bytes(x);
        NPU_UNROLLED(i, 4)
            if (i * NPU_LANES < count) npu_store(to + 4 * at + i * NPU_VECTOR_BYTES, x[i]);
        return;
    }
#endif
    const npu_words low = (npu_words)npu_load_as(type, from->rows[0], at, count);
    const npu_words high = (npu_words)npu_load_as(type, from->rows[1], at, count);
    npu_store(to + 4 * at, (npu_ints)((low & 0xFFFF) | high << 16));
    (void)rows;
}

NPU_VECTOR void npu_weave_row(uint8_t *to, npu_strands from, npu_row_plan plan, int32_t type,
                              int rows) {
    const int32_t width = rows > 2 ? NPU_VECTOR_BYTES : NPU_LANES;
    for (int32_t piece = 0; piece < plan.pieces; piece++, to += plan.pixel) {
        int32_t at = 0;
        for (; at + width <= plan.length; at += width)
            npu_weave_vector(to, &from, at, width, type, rows);
        if (at < plan.length) npu_weave_vector(to, &from, at, plan.length - at, type, rows);
        NPU_UNROLLED(i, 4) from.rows[i] += from.strides[i];
    }
}

NPU_OUTLINED void npu_weave_rows(const npu_band *band) {
    const npu_window_axis axis = band->p->window.rows;
    const npu_row_plan plan = npu_plan_rows(band);
    const int32_t type = band->p->input.type, word = band->packed->word,
                  elements = npu_word_elements(word);
    uint8_t *to = band->staging;
    if (npu_tap(&axis, band->rows.begin, 0) < 0 ||
        npu_tap(&axis, band->rows.end - 1, axis.size - 1) >= band->p->input.height)
        npu_fill(band->padding, plan.length * npu_type_size(type),
                 npu_zero_word(band->p, NPU_FOUR_BYTES) ^ NPU_SIGN_BITS);
    for (int32_t y = band->rows.begin; y < band->rows.end; y++)
        for (int32_t tap = 0; tap < axis.size; tap += elements, to += band->packed->pitch) {
            npu_strands from;
            NPU_UNROLLED(i, 4) {
                const uint8_t *row =
                    npu_input_row(band, &plan, npu_tap(&axis, y, npu_min(tap + i, axis.size - 1)));
                from.rows[i] = row ? row : band->padding;
                from.strides[i] = row ? plan.stride : 0;
            }
            npu_fill(to, plan.before, plan.zero);
            if (NPU_HAS_BYTE_DOT && word == NPU_FOUR_BYTES && tap + 3 >= axis.size)
                npu_weave_row(to + plan.before, from, plan, NPU_I8, 3);
            else if (NPU_HAS_BYTE_DOT && word == NPU_FOUR_BYTES)
                npu_weave_row(to + plan.before, from, plan, NPU_I8, 4);
            else if (type == NPU_I8)
                npu_weave_row(to + plan.before, from, plan, NPU_I8, 2);
            else
                npu_weave_row(to + plan.before, from, plan, NPU_I16, 2);
            npu_fill(to + band->packed->pitch - plan.after, plan.after, plan.zero);
        }
}

#endif
