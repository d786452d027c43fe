/* A batch of products of computed matrices: (batch, m, k) by (batch, k, n). */
#ifndef NPU_MATMUL_H
#define NPU_MATMUL_H

#include "npu_access.h"
#include "npu_fixed.h"

typedef struct {
    npu_tensor lhs, rhs, output;
    npu_factor factor;
    float scale; /* for a float result of integer operands */
    npu_bounds bounds;
} npu_matmul;

#ifdef NPU_CHECKS
static int check_npu_matmul(const site *s, const npu_matmul *p) {
    const npu_tensor *output = &p->output;
    const shape lhs = {output->height, output->width, p->lhs.channels};
    const shape rhs = {output->height, p->lhs.channels, output->channels};
    return has_output(s, output) && has_input(s, 0, &p->lhs, lhs) &&
           has_input(s, 1, &p->rhs, rhs) && is_factor(p->factor);
}
#endif

#endif
