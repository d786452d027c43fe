/* 2:4 weights. Of each group of four inputs, the weights hold two values, and the weight table
 * four bits: the position of the first value, then that of the second less one. */
#ifndef NPU_SPARSE_H
#define NPU_SPARSE_H

#include "kernels/product.h"

/* The groups under one tap of one filter. */
typedef struct {
    ptrdiff_t values;       /* the index of the first value among the weights */
    const uint8_t *indices; /* of the whole filter */
    int32_t before, groups, depth;
} npu_sparse_tap;

typedef struct {
    int32_t first, second;
} npu_positions;

NPU_INLINE npu_sparse_tap npu_sparse_tap_of(const npu_product *p, const npu_call *call,
                                            int32_t channel, int32_t tap) {
    const int32_t depth = p->input.channels / p->groups, groups = (depth + 3) / 4;
    const ptrdiff_t all = (ptrdiff_t)p->window.rows.size * p->window.columns.size * groups;
    const uint8_t *indices = (const uint8_t *)call->in[NPU_WEIGHT_TABLE];
    npu_sparse_tap found = {2 * (channel * all + tap * groups), indices + channel * ((all + 1) / 2),
                            tap * groups, groups, depth};
    return found;
}

/* The inputs that a group's values meet. A short last group may name one that does not exist,
 * for a value that is zero. */
NPU_INLINE npu_positions npu_positions_of(const npu_sparse_tap *tap, int32_t group) {
    const int32_t at = tap->before + group, bits = tap->indices[at >> 1] >> (at & 1) * 4;
    npu_positions found = {npu_min(4 * group + (bits & 3), tap->depth - 1),
                           npu_min(4 * group + npu_min(bits >> 2 & 3, 2) + 1, tap->depth - 1)};
    return found;
}

/* Where the weight with that index in the dense form is stored, or -1 if it is left out. */
NPU_INLINE ptrdiff_t npu_sparse_place(const npu_product *p, const npu_call *call, ptrdiff_t dense) {
    const int32_t depth = p->input.channels / p->groups;
    const int32_t taps = p->window.rows.size * p->window.columns.size;
    const int32_t row = (int32_t)(dense / depth), input = (int32_t)(dense % depth);
    const npu_sparse_tap tap = npu_sparse_tap_of(p, call, row / taps, row % taps);
    const npu_positions k = npu_positions_of(&tap, input / 4);
    const ptrdiff_t first = tap.values + input / 4 * 2;
    return input == k.first ? first : input == k.second ? first + 1 : -1;
}

#endif
