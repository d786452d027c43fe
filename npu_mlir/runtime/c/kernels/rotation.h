/* The parameters of a Hadamard transform. */
#ifndef NPU_ROTATION_H
#define NPU_ROTATION_H

#include "kernels/routine.h"

enum { NPU_LARGEST_BLOCK = 128 };

typedef struct {
    npu_tensor input, output;
    int32_t block;
} npu_rotation;

#ifdef NPU_CHECKS
static int check_npu_rotation(const site *s, const npu_rotation *p) {
    if (!within(p->block, 1, NPU_LARGEST_BLOCK) || (p->block & (p->block - 1))) return 0;
    return gives(s, &p->output, NPU_F32) && p->output.channels % p->block == 0 &&
           takes(s, 0, &p->input, NPU_F32, shape_of(&p->output)) &&
           has_table(s, 1, p->output.channels, 4);
}
#endif

#endif
