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

#endif
