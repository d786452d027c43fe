/* The parameters of kernels that take each element of one tensor to one of another. */
#ifndef NPU_MAP_H
#define NPU_MAP_H

#include "npu_access.h"
#include "npu_fixed.h"

typedef struct {
    npu_tensor input, output;
    int32_t function;
    float scale;
    npu_factor factor;
    npu_bounds bounds;
} npu_map;

#endif
