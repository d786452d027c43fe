/* A convolution prepared for one instruction set: plain data without pointers, so that emitted C
 * can hold it as a constant.
 *
 * The input is staged in scratch memory as words of 32 bits. An output is a sum over some words,
 * which lie at fixed offsets from its pixel whatever the window, the dilation or the groups. */
#ifndef NPU_VECTOR_PACKED_H
#define NPU_VECTOR_PACKED_H

#include "kernels/product.h"
#include "vector/sum.h"

/* What a word holds. */
enum { NPU_FOUR_BYTES, NPU_TWO_SHORTS, NPU_ONE_REAL };

/* A block's data is these, each for all its vectors of channels, and then its weights. */
enum { NPU_START, NPU_SCALE, NPU_SHIFT };
enum { NPU_HIGH = NPU_SCALE, NPU_LOW, NPU_OFFSET, NPU_PIVOT, NPU_NEGATIVE_OFFSET }; /* if floored */

/* How a block is rescaled: by a kind of npu_scale, by a float, by floored.h or by wide.h. */
enum { NPU_BY_FLOAT = NPU_ANY_FACTOR + 1, NPU_FLOORED, NPU_WIDE };

/* Output channels that are computed together. */
typedef struct {
    int32_t channel, count;
    int32_t input; /* bytes from a staged pixel to the block's first input */
    int32_t data;  /* bytes from the start of the npu_packed */
    int32_t rescale;
} npu_block;

typedef struct {
    int32_t word, words; /* the kind, and how many an output sums */
    int32_t blocks;
    int32_t offsets;      /* bytes to the offset of each word; the blocks follow this struct */
    int32_t ties_away;    /* unless a ReLU hides how negative ties round */
    int32_t fold;         /* so many narrow pixels count as one, to fill the lanes */
    int32_t width;        /* in folded pixels */
    int32_t squares;      /* in a row, if winograd.h computes it */
    int32_t lone;         /* whether there is one pixel, in and out */
    int32_t band;         /* the output rows to stage at once, if the scratch allows */
    npu_span inputs;      /* the channels that are staged */
    int32_t sliced;       /* whether each block stages only its own channels, to stay in cache */
    int32_t columns;      /* staged, with the padding */
    int32_t pixel, pitch; /* bytes of a staged pixel and row */
    int32_t step;         /* bytes between the windows of neighbouring pixels */
    int32_t rows;         /* staged for the first output row */
    int32_t advance;      /* staged for each further one */
    npu_adder adder;      /* of the residual */
} npu_packed;

/* Staging and tiles read and write whole vectors, so they reach beyond the end. */
enum { NPU_SLACK = 32 * NPU_VECTOR_BYTES };

NPU_INLINE int32_t npu_whole_vectors(int32_t bytes) {
    return (bytes + NPU_VECTOR_BYTES - 1) & -NPU_VECTOR_BYTES;
}

NPU_INLINE int32_t npu_word_elements(int32_t word) {
    return word == NPU_FOUR_BYTES ? 4 : word == NPU_TWO_SHORTS ? 2 : 1;
}

NPU_INLINE int32_t npu_constant_count(const npu_packed *packed) {
    if (!NPU_HAS_FLOORED_FMA) return NPU_SHIFT + 1;
    return packed->ties_away ? NPU_NEGATIVE_OFFSET + 1 : NPU_OFFSET + 1;
}

NPU_INLINE int32_t npu_least_band(const npu_packed *packed) {
    return packed->squares ? 2 : 1;
}

/* One vector more than the 16 planes, so that squares fall in different sets of the cache. */
NPU_INLINE int32_t npu_square_bytes(const npu_packed *packed) {
    return 16 * npu_whole_vectors(packed->pixel) + NPU_VECTOR_BYTES;
}

/* The scratch holds three offsets for each pixel of a band, a row of padding, the transformed
 * inputs and the products of any squares, and the staged rows. targets/scratch.py agrees. */
NPU_INLINE int64_t npu_scratch_per_row(const npu_packed *packed) {
    const int64_t square =
        packed->squares ? npu_square_bytes(packed) + 16 * NPU_TILE_VECTORS * NPU_VECTOR_BYTES : 0;
    return (int64_t)packed->advance * packed->pitch + 12 * (int64_t)packed->width +
           packed->squares * square / 2;
}

NPU_INLINE int64_t npu_scratch_for(const npu_packed *packed, int32_t band) {
    return (int64_t)(1 + npu_max(packed->rows - packed->advance, 0)) * packed->pitch +
           band * npu_scratch_per_row(packed) + NPU_SLACK;
}

#endif
