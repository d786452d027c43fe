/* Copies the input of a band to scratch memory, padded, in the form that the dot products take.
 * It writes whole vectors from left to right, so each write may spill into the next one's place. */
#ifndef NPU_VECTOR_STAGE_H
#define NPU_VECTOR_STAGE_H

#include "vector/band.h"

/* The bits to flip for NPU_BYTE_OFFSET. */
#define NPU_SIGN_BITS (NPU_BYTE_OFFSET ? ~0x7F7F7F7F : 0)

/* The zero point in every element of a word. */
NPU_INLINE int32_t npu_zero_word(const npu_product *p, int32_t word) {
    const uint32_t zero = (uint32_t)p->input.zero_point;
    if (word == NPU_FOUR_BYTES) return (int32_t)((zero & 0xFF) * 0x01010101u) ^ NPU_SIGN_BITS;
    return word == NPU_TWO_SHORTS ? (int32_t)((zero & 0xFFFF) * 0x00010001u) : 0;
}

NPU_VECTOR void npu_fill(uint8_t *to, int32_t bytes, int32_t word) {
    for (int32_t i = 0; i < bytes; i += NPU_VECTOR_BYTES) npu_store(to + i, npu_splat(word));
}

/* How an input row is staged: padding, pieces of `length` elements, and padding. A piece is one
 * pixel, or all of them if they are contiguous. */
typedef struct {
    const uint8_t *first;         /* in row 0 */
    ptrdiff_t stride, row;        /* bytes between the input's pixels, and between its rows */
    int32_t before, pixel, after; /* staged bytes */
    int32_t pieces, length, zero;
} npu_row_plan;

NPU_INLINE npu_row_plan npu_plan_rows(const npu_band *band) {
    const npu_packed *packed = band->packed;
    const npu_tensor *input = &band->p->input;
    const ptrdiff_t size = npu_type_size(input->type);
    const int32_t padding = band->p->window.columns.padding;
    const int32_t begin = npu_clamp(padding, 0, packed->columns);
    const int32_t end = npu_clamp(padding + input->width, 0, packed->columns);
    const int32_t channels = band->inputs.end - band->inputs.begin;
    const int contiguous = input->pixel_stride == channels;
    const npu_row_plan plan = {
        .first = (const uint8_t *)band->call->in[NPU_INPUT] +
                 size * ((begin - padding) * input->pixel_stride + band->inputs.begin),
        .stride = size * input->pixel_stride,
        .row = size * input->row_stride,
        .before = begin * packed->pixel,
        .pixel = packed->pixel,
        .after = (packed->columns - end) * packed->pixel,
        .pieces = contiguous ? 1 : end - begin,
        .length = contiguous ? (end - begin) * channels : channels,
        .zero = npu_zero_word(band->p, packed->word),
    };
    return plan;
}

/* NULL for a row of padding. */
NPU_INLINE const uint8_t *npu_input_row(const npu_band *band, const npu_row_plan *plan, int32_t y) {
    const npu_tensor *input = &band->p->input;
    if (y < 0 || y >= input->height) return NULL;
    return plan->first + (input->ring ? y % input->ring : y) * plan->row;
}

NPU_VECTOR void npu_stage_elements(uint8_t *to, const uint8_t *from, int32_t count, int32_t type,
                                   int32_t word) {
    if (word == NPU_TWO_SHORTS && type == NPU_I8) {
        for (int32_t i = 0; i < count; i += 2 * NPU_LANES)
            npu_store(to + 2 * i,
                      npu_load_i8_as_pairs(from + i, npu_min(count - i, 2 * NPU_LANES)));
        return;
    }
    if (type == NPU_F16) {
        for (int32_t i = 0; i < count; i += NPU_LANES)
            npu_store(to + 4 * i,
                      (npu_ints)npu_load_f16(from + 2 * i, npu_min(count - i, NPU_LANES)));
        return;
    }
    const int32_t flip = word == NPU_FOUR_BYTES ? NPU_SIGN_BITS : 0;
    const int32_t bytes = count * npu_type_size(type);
    int32_t i = 0;
    for (; i + NPU_VECTOR_BYTES <= bytes; i += NPU_VECTOR_BYTES)
        npu_store(to + i, npu_load(from + i) ^ flip);
    if (i < bytes) npu_store(to + i, npu_load_bytes(from + i, bytes - i) ^ flip);
}

NPU_OUTLINED void npu_stage_rows(const npu_band *band) {
    const npu_packed packed = *band->packed;
    const npu_row_plan plan = npu_plan_rows(band);
    const int32_t type = band->p->input.type,
                  top = npu_tap(&band->p->window.rows, band->rows.begin, 0);
    const int32_t rows = (band->rows.end - band->rows.begin - 1) * packed.advance + packed.rows;
    for (int32_t row = 0; row < rows; row++) {
        if (packed.advance > packed.rows && row % packed.advance >= packed.rows) continue;
        const uint8_t *from = npu_input_row(band, &plan, top + row);
        uint8_t *to = band->staging + (ptrdiff_t)row * packed.pitch;
        npu_fill(to, from ? plan.before : packed.pitch, plan.zero);
        if (!from) continue;
        for (int32_t piece = 0; piece < plan.pieces; piece++, from += plan.stride)
            npu_stage_elements(to + plan.before + piece * plan.pixel, from, plan.length, type,
                               packed.word);
        npu_fill(to + packed.pitch - plan.after, plan.after, plan.zero);
    }
}

#endif
