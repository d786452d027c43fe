/* The parameters of a Hadamard transform. */
#ifndef NPU_ROTATION_H
#define NPU_ROTATION_H

#include "kernels/routine.h"

enum { NPU_LARGEST_BLOCK = 128 };

typedef struct {
    npu_tensor input, output;
    int32_t block;
} npu_rotation;

/* Transforms each block of so many values. */
NPU_INLINE void npu_mix_blocks(float *values, int32_t count, int32_t block) {
    for (int32_t stride = 1; stride < block; stride *= 2) {
        for (int32_t i = stride; i < count; i = (i + 1) | stride) {
            const float first = values[i - stride], second = values[i];
            values[i - stride] = first + second;
            values[i] = first - second;
        }
    }
}

#ifdef NPU_CHECKS
static int is_block(int32_t block, int32_t channels) {
    return within(block, 1, NPU_LARGEST_BLOCK) && !(block & (block - 1)) && channels % block == 0;
}

static int check_npu_rotation(const site *s, const npu_rotation *p) {
    return gives(s, &p->output, NPU_F32) && is_block(p->block, p->output.channels) &&
           takes(s, 0, &p->input, NPU_F32, shape_of(&p->output)) &&
           has_table(s, 1, p->output.channels, 4);
}
#endif

#endif
