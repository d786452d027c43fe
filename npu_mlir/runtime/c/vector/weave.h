/* Stages the input of an integer depthwise convolution. A word takes one channel from several rows
 * of the window, so that one dot product sums a column of taps. */
#ifndef NPU_VECTOR_WEAVE_H
#define NPU_VECTOR_WEAVE_H

#include "vector/elements.h"
#include "vector/stage.h"

#if NPU_HAS_BYTE_DOT
NPU_VECTOR void npu_weave_vector(uint8_t *to, const uint8_t *const from[4], int32_t at,
                                 int32_t count) {
    npu_ints rows[4];
    NPU_UNROLLED(i, 4) rows[i] = npu_load_bytes(from[i] + at, count) ^ NPU_SIGN_BITS;
    npu_interleave_bytes(rows);
    NPU_UNROLLED(i, 4) npu_store(to + 4 * at + i * NPU_VECTOR_BYTES, rows[i]);
}
#endif

NPU_VECTOR void npu_weave_pairs(uint8_t *to, const uint8_t *const from[2], int32_t at,
                                int32_t count, int32_t type) {
    const npu_words low = (npu_words)npu_load_as(type, from[0], at, count);
    const npu_words high = (npu_words)npu_load_as(type, from[1], at, count);
    npu_store(to + 4 * at, (npu_ints)((low & 0xFFFF) | high << 16));
}

NPU_VECTOR void npu_weave(uint8_t *to, const uint8_t *const from[4], int32_t count, int32_t type,
                          int32_t word) {
    int32_t at = 0;
#if NPU_HAS_BYTE_DOT
    if (word == NPU_FOUR_BYTES) {
        for (; at + NPU_VECTOR_BYTES <= count; at += NPU_VECTOR_BYTES)
            npu_weave_vector(to, from, at, NPU_VECTOR_BYTES);
        if (at < count) npu_weave_vector(to, from, at, count - at);
        return;
    }
#endif
    (void)word;
    for (; at + NPU_LANES <= count; at += NPU_LANES) npu_weave_pairs(to, from, at, NPU_LANES, type);
    if (at < count) npu_weave_pairs(to, from, at, count - at, type);
}

NPU_OUTLINED const uint8_t *npu_weave_rows(const npu_band *band) {
    const npu_packed packed = *band->packed;
    const npu_tensor input = band->p->input;
    const npu_window_axis axis = band->p->window.rows;
    const npu_span inside = npu_columns_inside(band);
    const int32_t channels = packed.inputs.end - packed.inputs.begin, pixel = 4 * channels;
    const int32_t elements = npu_word_elements(packed.word),
                  zero = npu_zero_word(band->p, packed.word);
    const int32_t together = input.pixel_stride == channels ? inside.end - inside.begin : 1;
    const int32_t size = npu_type_size(input.type);
    uint8_t *to = band->staging;
    int padded = 0;
    for (int32_t y = band->rows.begin; y < band->rows.end; y++)
        for (int32_t tap = 0; tap < axis.size; tap += elements, to += packed.pitch) {
            const uint8_t *from[4];
            NPU_UNROLLED(i, 4) {
                const int32_t row =
                    npu_tap(&axis, y, npu_min(tap + npu_min(i, elements - 1), axis.size - 1));
                if ((from[i] = npu_input_row(band, row, inside))) continue;
                from[i] = band->padding;
                if (!padded++)
                    npu_fill(band->padding, together * channels * size,
                             npu_zero_word(band->p, NPU_FOUR_BYTES) ^ NPU_SIGN_BITS);
            }
            npu_fill(to, inside.begin * pixel, zero);
            for (int32_t x = inside.begin; x < inside.end; x += together) {
                npu_weave(to + x * pixel, from, together * channels, input.type, packed.word);
                NPU_UNROLLED(i, 4)
                    from[i] += from[i] == band->padding ? 0 : input.pixel_stride * size;
            }
            npu_fill(to + inside.end * pixel, (packed.columns - inside.end) * pixel, zero);
        }
    return band->staging;
}

#endif
