/* Copies the input of a band to scratch memory, padded, in the form that the dot products take.
 * It writes whole vectors from left to right, so each write may spill into the next one's place. */
#ifndef NPU_VECTOR_STAGE_H
#define NPU_VECTOR_STAGE_H

#include "vector/band.h"

/* The byte dot product wants unsigned inputs. */
enum { NPU_SIGN_BITS = ~0x7F7F7F7F };

/* The zero point in every element of a word. */
NPU_INLINE int32_t npu_zero_word(const npu_product *p, int32_t word) {
    const uint32_t zero = (uint32_t)p->input.zero_point;
    if (word == NPU_FOUR_BYTES) return (int32_t)((zero & 0xFF) * 0x01010101u) ^ NPU_SIGN_BITS;
    return word == NPU_TWO_SHORTS ? (int32_t)((zero & 0xFFFF) * 0x00010001u) : 0;
}

NPU_VECTOR void npu_fill(uint8_t *to, int32_t bytes, int32_t word) {
    for (int32_t i = 0; i < bytes; i += NPU_VECTOR_BYTES) npu_store(to + i, npu_splat(word));
}

/* The staged columns that are not padding. */
NPU_INLINE npu_span npu_columns_inside(const npu_band *band) {
    const int32_t padding = band->p->window.columns.padding, columns = band->packed->columns;
    npu_span inside = {npu_clamp(padding, 0, columns),
                       npu_clamp(padding + band->p->input.width, 0, columns)};
    return inside;
}

/* The first staged element of an input row, or NULL for a row of padding. */
NPU_INLINE const uint8_t *npu_input_row(const npu_band *band, int32_t y, npu_span inside) {
    const npu_tensor *input = &band->p->input;
    if (y < 0 || y >= input->height) return NULL;
    const int32_t x = inside.begin - band->p->window.columns.padding;
    return (const uint8_t *)band->call->in[NPU_INPUT] +
           npu_type_size(input->type) * (npu_index(input, y, x, 0) + band->packed->inputs.begin);
}

NPU_VECTOR void npu_stage_elements(uint8_t *to, const uint8_t *from, int32_t count, int32_t type,
                                   int32_t word) {
    if (word == NPU_TWO_SHORTS && type == NPU_I8) {
        for (int32_t i = 0; i < count; i += 2 * NPU_LANES)
            npu_store(to + 2 * i,
                      npu_load_i8_as_pairs(from + i, npu_min(count - i, 2 * NPU_LANES)));
        return;
    }
    const int32_t flip = word == NPU_FOUR_BYTES ? NPU_SIGN_BITS : 0;
    const int32_t bytes = count * npu_type_size(type);
    int32_t i = 0;
    for (; i + NPU_VECTOR_BYTES <= bytes; i += NPU_VECTOR_BYTES)
        npu_store(to + i, npu_load(from + i) ^ flip);
    if (i < bytes) npu_store(to + i, npu_load_bytes(from + i, bytes - i) ^ flip);
}

NPU_OUTLINED const uint8_t *npu_stage_rows(const npu_band *band) {
    const npu_packed packed = *band->packed;
    const npu_tensor input = band->p->input;
    const npu_span inside = npu_columns_inside(band);
    const int32_t channels = packed.inputs.end - packed.inputs.begin;
    const int32_t pixel = channels * 4 / npu_word_elements(packed.word);
    const int32_t zero = npu_zero_word(band->p, packed.word);
    const int32_t together = input.pixel_stride == channels ? inside.end - inside.begin : 1;
    const int32_t top = npu_tap(&band->p->window.rows, band->rows.begin, 0);
    const int32_t rows = (band->rows.end - band->rows.begin - 1) * packed.advance + packed.rows;
    for (int32_t row = 0; row < rows; row++) {
        if (packed.advance > packed.rows && row % packed.advance >= packed.rows) continue;
        const uint8_t *from = npu_input_row(band, top + row, inside);
        uint8_t *to = band->staging + (ptrdiff_t)row * packed.pitch;
        if (!from) {
            npu_fill(to, packed.pitch, zero);
            continue;
        }
        npu_fill(to, inside.begin * pixel, zero);
        for (int32_t x = inside.begin; x < inside.end; x += together) {
            npu_stage_elements(to + x * pixel, from, together * channels, input.type, packed.word);
            from += input.pixel_stride * npu_type_size(input.type);
        }
        npu_fill(to + inside.end * pixel, (packed.columns - inside.end) * pixel, zero);
    }
    return band->staging;
}

#endif
