/* Multiplies a tile's patches by weights of any form. These lie in the order in which they are
 * read: by group, tile of channels and segment, and then as the instruction set's header says. */
#ifndef NPU_MULTIPLY_H
#define NPU_MULTIPLY_H

#include "mcu/tile.h"

/* 4-bit weights are expanded for so many filters at a time. */
enum { NPU_EXPANDED = NPU_CHANNEL_UNIT < 4 ? 4 : NPU_CHANNEL_UNIT };

typedef void npu_dots(const int8_t *const *x, const int8_t *weights, int32_t depth,
                      int32_t channels, npu_i32 *sums);

#define NPU_OUTLINE_DOTS(form, pixels, size)                                                       \
    NPU_OUTLINED void npu_##form##_##pixels##_##size(const int8_t *const *x,                       \
                                                     const int8_t *weights, int32_t depth,         \
                                                     int32_t channels, npu_i32 *sums) {            \
        npu_##form##_dots(x, pixels, weights, depth, channels, sums, size);                        \
    }
#define NPU_OUTLINE_FORM(form)                                                                     \
    NPU_OUTLINE_DOTS(form, 1, 1)                                                                   \
    NPU_OUTLINE_DOTS(form, 1, 2)                                                                   \
    NPU_OUTLINE_DOTS(form, 4, 1)                                                                   \
    NPU_OUTLINE_DOTS(form, 4, 2)                                                                   \
    NPU_TEMPLATE npu_dots *npu_##form##_of(int32_t pixels, int32_t traits) {                       \
        if (traits & NPU_WIDE_INPUT) return pixels == 1 ? npu_##form##_1_2 : npu_##form##_4_2;     \
        return pixels == 1 ? npu_##form##_1_1 : npu_##form##_4_1;                                  \
    }
NPU_OUTLINE_FORM(dense)
NPU_OUTLINE_FORM(sparse)

NPU_OUTLINED void npu_expand(int8_t *to, const int8_t *codes, const int8_t *factors,
                             uint32_t count) {
    if (factors)
        npu_expand_codes(to, codes, factors, count, 1);
    else
        npu_expand_codes(to, codes, codes, count, 0);
}

/* The weights that are still to be read. */
typedef struct {
    const int8_t *values, *factors;
} npu_stream;

/* The sums of one segment, for a whole number of NPU_CHANNEL_UNIT filters. */
NPU_TEMPLATE void npu_multiply(const int8_t *const *x, int32_t pixels, npu_stream *w, int32_t depth,
                               int32_t channels, npu_i32 *sums, int8_t *room, int32_t traits) {
    if (traits & NPU_SPARSE) {
        npu_sparse_of(pixels, traits)(x, w->values, depth, channels, sums);
        w->values += channels * (depth >> 5) * NPU_SPARSE_BYTES;
    } else if (traits & NPU_INT4) {
        for (int32_t c = 0; c < channels; c += NPU_EXPANDED) {
            const int32_t filters = npu_min(NPU_EXPANDED, channels - c);
            const uint32_t count = (uint32_t)(filters * depth);
            npu_expand(room, w->values, traits & NPU_BLOCK_FACTORS ? w->factors : NULL, count);
            npu_dense_of(pixels, traits)(x, room, depth, filters, sums + c);
            w->values += count / 2;
            if (traits & NPU_BLOCK_FACTORS) w->factors += count / NPU_FACTOR_DEPTH;
        }
    } else {
        npu_dense_of(pixels, traits)(x, w->values, depth, channels, sums);
        w->values += channels * depth;
    }
}

/* A patch's places for one tap and for all, and those that one pass sums. */
typedef struct {
    int32_t pitch, length, segment;
} npu_patch_shape;

NPU_TEMPLATE npu_patch_shape npu_patch_shape_of(const npu_product *p, int32_t depth,
                                                int32_t traits) {
    int32_t unit = npu_max(NPU_BLOCK_DEPTH, 4), pitch = depth, most = NPU_SEGMENT;
    if (traits & NPU_INT4) unit = npu_max(2 * unit, NPU_FACTOR_DEPTH);
    if (traits & NPU_BLOCK_FACTORS) pitch = npu_round_up(depth, NPU_FACTOR_DEPTH);
    if (traits & NPU_SPARSE)
        unit = NPU_SPARSE_DEPTH, pitch = npu_round_up(depth, 4), most = NPU_SPARSE_SEGMENT;
    const int32_t length = npu_round_up(p->window.rows.size * p->window.columns.size * pitch, unit);
    const npu_patch_shape shape = {pitch, length, npu_min(length, most)};
    return shape;
}

#endif
