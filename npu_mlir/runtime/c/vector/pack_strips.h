/* Decides which blocks slide.h computes, and orders their data for it. */
#ifndef NPU_VECTOR_PACK_STRIPS_H
#define NPU_VECTOR_PACK_STRIPS_H

#include "vector/layout.h"
#include "vector/slide.h"

/* The kind of word to slide with, or NPU_STAGED. */
NPU_INLINE int32_t npu_choose_sliding(const npu_layout *l, const npu_block *block) {
    const npu_product *p = l->p;
    if (!npu_may_slide(l) || l->packed.fold > 1) return NPU_STAGED;
    if (l->packed.word == NPU_ONE_REAL)
        return block->count % (2 * NPU_LANES) == 0 ||
                       (NPU_HAS_MASKS && l->p->output.channels > NPU_LANES)
                   ? NPU_ONE_REAL
                   : NPU_STAGED;
    if (block->rescale < NPU_QUICK_UP || (!NPU_HAS_MASKS && block->count % NPU_LANES))
        return NPU_STAGED;
    if (l->packed.word != NPU_FOUR_BYTES) return NPU_TWO_SHORTS;
    if (NPU_SLIDES_BYTES && p->window.rows.size == 3 && block->count == NPU_SLICE &&
        npu_ends_in_bytes(p, l->call))
        return NPU_FOUR_BYTES;
    return NPU_LANES > 4 ? NPU_TWO_SHORTS : NPU_STAGED; /* NEON's products of int16 are slow */
}

/* The most that a block can take, in any kind of word. */
NPU_INLINE int64_t npu_strips_bytes(const npu_layout *l, int32_t count) {
    const int word = l->packed.word == NPU_ONE_REAL ? NPU_ONE_REAL : NPU_TWO_SHORTS;
    return npu_divide_up(count, 2 * NPU_LANES) * NPU_VECTOR_BYTES *
           npu_strip_data_vectors(word, l->p->window.rows.size);
}

NPU_INLINE uint32_t npu_tap_weight(const npu_layout *l, int32_t channel, int row, int column) {
    const ptrdiff_t tap = row * l->p->window.columns.size + column;
    return column < 0 ? 0 : npu_weight(l->weights, tap * l->p->output.channels + channel);
}

NPU_INLINE uint32_t npu_column_weights(const npu_layout *l, int word, int32_t channel, int column,
                                       int i) {
    const int last = l->p->window.rows.size - 1;
    uint32_t bits = 0;
    if (word == NPU_ONE_REAL) return npu_tap_weight(l, channel, i, column);
    for (int row = 0; word == NPU_FOUR_BYTES && row <= last; row++)
        bits |= (npu_tap_weight(l, channel, row, column) & 0xFF) << 8 * row;
    if (word == NPU_FOUR_BYTES) return bits;
    return (npu_tap_weight(l, channel, 2 * i, column - (2 * i == last)) & 0xFFFF) |
           npu_tap_weight(l, channel, npu_min(2 * i + 1, last), column) << 16;
}

/* Integers take the order in which they are quickest to weave and to narrow again: fours of
 * channels go to the vectors in turn. */
NPU_INLINE int32_t npu_lane_in_strip(int word, int32_t channel) {
    const int32_t vectors = npu_strip_vectors(word), four = channel / 4;
    if (word == NPU_ONE_REAL) return channel;
    return four % vectors * NPU_LANES + four / vectors * 4 + channel % 4;
}

/* `constants` are the block's, a slice apart. */
NPU_INLINE void npu_pack_strips(const npu_layout *l, const npu_block *block,
                                const npu_i32 *constants, npu_i32 *data) {
    const int word = block->slides, size = l->p->window.rows.size;
    const int32_t lanes = npu_strip_vectors(word) * NPU_LANES, words = npu_column_words(word, size);
    for (int32_t i = 0; i < block->count; i++) {
        npu_i32 *to = data + i / lanes * npu_strip_data_vectors(word, size) * NPU_LANES +
                      npu_lane_in_strip(word, i % lanes);
        for (int32_t which = 0; which < NPU_STRIP_CONSTANTS; which++, to += lanes)
            *to = constants[which * NPU_SLICE + i];
        for (int32_t k = 0; k < size * words; k++, to += lanes)
            *to = (int32_t)npu_column_weights(l, word, block->channel + i, k / words, k % words);
    }
}

#endif
