/* The state of a vector convolution while it works on a band of output rows. */
#ifndef NPU_VECTOR_BAND_H
#define NPU_VECTOR_BAND_H

#include "vector/elements.h"
#include "vector/packed.h"

enum { NPU_CHUNK_VECTORS = 96 };

typedef struct {
    const npu_product *p;
    const npu_call *call;
    const npu_packed *packed;
    npu_span rows, inputs; /* the output rows, and the input channels that are staged */
    int32_t pixels;
    uint8_t *padding; /* room for one row of zero points */
    uint8_t *staging;
    int32_t direct;       /* whether `staging` is the input itself */
    uint8_t *transformed; /* the input, and `products` the sums, of winograd.h */
    npu_ints *products;
    /* For each pixel: bytes to its window, and elements to its output and its residual. */
    npu_i32 *windows, *outputs, *residuals;
} npu_band;

/* The sums of one block of channels, for some pixels of the band: a pixel's vectors, then the
 * next's. */
typedef struct {
    const npu_band *band;
    const npu_block *block;
    const uint8_t *input;
    const npu_ints *data;
    const uint8_t *filters;
    const npu_i32 *offsets, *offsets_end, *windows, *outputs, *residuals;
    int32_t vectors;
    npu_span pixels;
    npu_ints *sums;
    int32_t rescale; /* the block's, if the tiles do it in registers, or else 0 */
    void *out;       /* the block's output, if they can also store it */
    int32_t count;   /* of the block's channels */
    uint32_t share;  /* of a pixel in the band, in NPU_WHOLE */
} npu_chunk;

enum { NPU_WHOLE = 1 << 16 };

/* Each tile fetches its share of the next block's weights, so that they come from main memory at
 * an even pace. */
NPU_INLINE uintptr_t npu_share_of(const npu_chunk *chunk, int32_t pixels, uint64_t bytes) {
    return (uintptr_t)(bytes * chunk->share * (uint32_t)pixels / NPU_WHOLE);
}

/* What sets one kernel apart from the others. */
typedef struct {
    void (*stage)(const npu_band *);
    void (*sum)(const npu_chunk *);
    void (*finish)(const npu_chunk *);
} npu_phases;

/* Beside a dot product of bytes, int16 is too rare to be worth the code. */
NPU_INLINE int npu_ends_in_tiles(int32_t word) {
    return word != NPU_TWO_SHORTS || !NPU_HAS_BYTE_DOT;
}

NPU_VECTOR npu_ints npu_constant(const npu_chunk *chunk, int32_t vector, int32_t which) {
    return npu_load(chunk->data + which * chunk->vectors + vector);
}

/* Stores `count` channels of a pixel, of which only the last vector may be a part. */
NPU_VECTOR void npu_store_pixel(int32_t type, void *data, ptrdiff_t at, const npu_ints x[],
                                int vectors, int32_t count) {
    if (type == NPU_I8 && vectors == NPU_TILE_VECTORS && count == vectors * NPU_LANES) {
        npu_store_all_i8((int8_t *)data + at, x);
        return;
    }
    NPU_UNROLLED(v, vectors)
        npu_store_as(type, data, at + v * NPU_LANES, x[v],
                     v + 1 < vectors ? NPU_LANES : count - v * NPU_LANES);
}

#endif
