/* A convolution prepared for one instruction set: plain data without pointers, so that emitted C
 * can hold it as a constant.
 *
 * The input is staged in scratch memory as words of 32 bits. An output is a sum over some words,
 * which lie at fixed offsets from its pixel whatever the window, the dilation or the groups. */
#ifndef NPU_VECTOR_PACKED_H
#define NPU_VECTOR_PACKED_H

#include "kernels/product.h"
#include "vector/elements.h"
#include "vector/sum.h"

/* What a word holds. */
enum { NPU_STAGED = -1, NPU_FOUR_BYTES, NPU_TWO_SHORTS, NPU_ONE_REAL };

/* A block's data is these, each for all its vectors of channels, and then its weights. */
enum { NPU_START, NPU_SCALE, NPU_SHIFT };
enum { NPU_HIGH = NPU_SCALE, NPU_LOW, NPU_NUDGE, NPU_OFFSET }; /* in quick_rescale.h */

/* How a block is rescaled: by a kind of npu_scale, by a float, by wide.h, or by quick_rescale.h
 * with negative ties upward or away from zero. */
enum { NPU_BY_FLOAT = NPU_ANY_FACTOR + 1, NPU_WIDE, NPU_QUICK_UP, NPU_QUICK_AWAY };

enum { NPU_SLICE = NPU_TILE_VECTORS * NPU_LANES };

/* Output channels that are computed together: at most a slice. */
typedef struct {
    int32_t channel, count;
    int32_t input; /* bytes from a staged pixel to the block's first input */
    int32_t data;  /* bytes from the start of the npu_packed */
    int32_t rescale;
    int32_t slides; /* the kind of word with which slide.h computes it, or NPU_STAGED */
} npu_block;

typedef struct {
    int32_t word, words; /* the kind, and how many an output sums */
    int32_t blocks;
    int32_t offsets;      /* bytes to the offset of each word; the blocks follow this struct */
    int32_t slides;       /* whether any block does */
    int32_t direct;       /* whether the input would serve as it lies, unstaged */
    int32_t fold;         /* so many narrow pixels count as one, to fill the lanes */
    int32_t abreast;      /* so many folded pixels make one slice of the output */
    int32_t width;        /* in folded pixels */
    int32_t side;         /* of the squares of winograd.h, or 1; a band is a multiple of it */
    int32_t squares;      /* in a row, or 0 */
    int32_t lone;         /* whether there is one pixel, in and out */
    int32_t narrow;       /* whether its weights stay bytes beside int16, as each is read once */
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

/* Whether winograd.h takes integers in small squares too, for want of anything quicker. */
#define NPU_HAS_SMALL_SQUARES (!NPU_HAS_BYTE_DOT && NPU_LANES < 16)

/* Staging and tiles read and write whole vectors, so they reach beyond the end. */
enum { NPU_SLACK = 48 * NPU_VECTOR_BYTES };

/* What the rescale of a sum gives: the output, or what meets the residual, with no zero point. */
NPU_INLINE npu_domain npu_goal_of(const npu_product *p, const npu_call *call) {
    const npu_residual *r = &p->residual;
    const npu_domain own = {r->low - r->zero_point, r->high - r->zero_point, 0};
    const npu_domain output = {p->bounds.low, p->bounds.high, p->output.zero_point};
    return call->in[NPU_RESIDUAL] ? own : output;
}

/* Whether a saturating store is all that follows the rescale. */
NPU_INLINE int npu_ends_in_bytes(const npu_product *p, const npu_call *call) {
    return !call->in[NPU_RESIDUAL] && p->output.type == NPU_I8 && p->bounds.low == INT8_MIN &&
           p->bounds.high == INT8_MAX;
}

NPU_INLINE int npu_ends_in_floats(const npu_product *p, const npu_call *call) {
    return !call->in[NPU_RESIDUAL] && p->output.type == NPU_F32;
}

NPU_INLINE int npu_is_called(const npu_packed *packed, const npu_block *block,
                             const npu_call *call) {
    const int32_t channel = packed->fold > 1 ? 0 : block->channel;
    return call->channels.begin <= channel && channel < call->channels.end;
}

/* Up to the end of its last pixel. */
NPU_INLINE int64_t npu_bytes_of(const npu_tensor *t) {
    const int64_t rows = t->ring ? npu_min(t->ring, t->height) : t->height;
    return npu_type_size(t->type) *
           ((rows - 1) * t->row_stride + (int64_t)(t->width - 1) * t->pixel_stride + t->channels);
}

/* An output may take the place of input rows that it has finished with. */
NPU_INLINE int npu_overwrites_input(const npu_product *p, const npu_call *call) {
    const uintptr_t in = (uintptr_t)call->in[NPU_INPUT], out = (uintptr_t)call->out;
    return in < out + npu_bytes_of(&p->output) && out < in + npu_bytes_of(&p->input);
}

NPU_INLINE int32_t npu_whole_vectors(int32_t bytes) {
    return (bytes + NPU_VECTOR_BYTES - 1) & -NPU_VECTOR_BYTES;
}

NPU_INLINE int32_t npu_word_elements(int32_t word) {
    return word == NPU_FOUR_BYTES ? 4 : word == NPU_TWO_SHORTS ? 2 : 1;
}

/* The bytes of the weights for so many words, in a block of so many vectors. */
NPU_INLINE int64_t npu_filter_bytes(const npu_packed *packed, int32_t words, int32_t vectors) {
    return (int64_t)words * vectors * NPU_VECTOR_BYTES >> packed->narrow;
}

NPU_INLINE int32_t npu_constant_count(const npu_packed *packed) {
    return 1 + (packed->word == NPU_ONE_REAL ? (int)NPU_SHIFT : (int)NPU_OFFSET);
}

NPU_INLINE int32_t npu_planes(const npu_packed *packed) {
    return (packed->side + 2) * (packed->side + 2);
}

/* One vector more than the planes, so that squares fall in different sets of the cache. */
NPU_INLINE int32_t npu_square_bytes(const npu_packed *packed) {
    return npu_planes(packed) * npu_whole_vectors(packed->pixel) + NPU_VECTOR_BYTES;
}

/* The scratch holds three offsets for each pixel of a band, a row of padding, the transformed
 * inputs and the products of any squares, and the staged rows. targets/scratch.py agrees. */
NPU_INLINE int64_t npu_scratch_per_row(const npu_packed *packed) {
    const int64_t square =
        npu_square_bytes(packed) + npu_planes(packed) * NPU_TILE_VECTORS * NPU_VECTOR_BYTES;
    return (int64_t)packed->advance * packed->pitch + 12 * (int64_t)packed->width +
           packed->squares * square / packed->side;
}

NPU_INLINE int64_t npu_scratch_for(const npu_packed *packed, int32_t band) {
    return (int64_t)(1 + npu_max(packed->rows - packed->advance, 0)) * packed->pitch +
           band * npu_scratch_per_row(packed) + NPU_SLACK;
}

#endif
