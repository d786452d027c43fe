/* A convolution's weights as packing reads them, whatever form they are stored in. */
#ifndef NPU_VECTOR_WEIGHTS_H
#define NPU_VECTOR_WEIGHTS_H

#include "kernels/sparse.h"

/* Integer weights come without their zero point, and floats as their bits. */
NPU_INLINE int32_t npu_weight(const npu_product *p, const npu_call *call, ptrdiff_t at) {
    if (call->in[NPU_WEIGHT_TABLE] && (at = npu_sparse_place(p, call, at)) < 0) return 0;
    if (p->input.type == NPU_F32) return ((const npu_i32 *)call->in[NPU_WEIGHTS])[at];
    return ((const int8_t *)call->in[NPU_WEIGHTS])[at] - p->weight_zero_point;
}

#endif
