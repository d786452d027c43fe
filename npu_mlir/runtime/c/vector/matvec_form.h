/* Weights for layers of so few pixels that reading them takes the time. They keep the size that
 * they are stored in, and lie in the very order of their use.
 *
 * A block of channels is its constants, and then a step for each 32 inputs of each tap. */
#ifndef NPU_VECTOR_MATVEC_FORM_H
#define NPU_VECTOR_MATVEC_FORM_H

#include "kernels/product.h"
#include "vector/elements.h"
#include "vector/sum.h"

/* For each vector of channels, a step holds these, each for all the block's vectors in turn:
 *   bytes   eight words of four weights
 *   codes   four words of eight codes plus 8, the first four inputs' in the low halves
 *   scaled  the same, and a byte with their factor
 *   halved  a word of 2:4 positions, and four words of four values. Bits 2j and 2j + 1 of a byte
 *           place that byte of word j within its group.
 *   real    a word of 2:4 positions, two bits for each of the 16 floats that follow. */
enum { NPU_BYTE_STEPS, NPU_CODE_STEPS, NPU_SCALED_STEPS, NPU_HALVED_STEPS, NPU_REAL_STEPS };

/* A block's constants, each for all its vectors. */
enum { NPU_FIRST_SUMS, NPU_SUM_FACTORS, NPU_SUM_SHIFTS, NPU_MATVEC_CONSTANTS };

enum {
    NPU_MATVEC_MARK = -1, /* no npu_packed starts so */
    NPU_STEP_INPUTS = 32,
    NPU_MATVEC_VECTORS = 4, /* in a block, while so many are left; then each is its own */
    NPU_MATVEC_PIXELS = 4,
    NPU_MOST_STEPS = 512 /* of all the pixels together, which are staged on the stack */
};

typedef struct {
    int32_t mark, form, steps;
    npu_span channels;
    int32_t rescale; /* a kind of npu_scale */
    npu_domain goal; /* of the rescale */
    npu_adder adder; /* of the residual */
} npu_matvec;

enum { NPU_MATVEC_HEADER = (sizeof(npu_matvec) + 63) & -64 };

NPU_INLINE int npu_is_matvec(const void *packed) {
    return *(const npu_i32 *)packed == NPU_MATVEC_MARK;
}

NPU_INLINE int32_t npu_step_bytes(int32_t form) {
    static const uint8_t sizes[] = {32, 16, 17, 20, 68};
    return sizes[form] * NPU_LANES;
}

/* Of a block, for each of its vectors. */
NPU_INLINE int32_t npu_block_bytes(const npu_matvec *m) {
    const int32_t bytes =
        NPU_MATVEC_CONSTANTS * NPU_VECTOR_BYTES + m->steps * npu_step_bytes(m->form);
    return (bytes + NPU_VECTOR_BYTES - 1) & -NPU_VECTOR_BYTES;
}

NPU_INLINE int32_t npu_vectors_from(const npu_matvec *m, int32_t channel) {
    return npu_vectors_for(m->channels.end - channel) < NPU_MATVEC_VECTORS ? 1 : NPU_MATVEC_VECTORS;
}

NPU_INLINE int32_t npu_steps_of_tap(const npu_product *p) {
    return (p->input.channels + NPU_STEP_INPUTS - 1) / NPU_STEP_INPUTS;
}

#endif
