/* The channels of a pixel that are still to be finished, as pointers that move on together. */
#ifndef NPU_M_CHANNELS_H
#define NPU_M_CHANNELS_H

#include "kernels/product.h"

typedef struct {
    int8_t *out;
    const int32_t *sums, *bias, *multipliers;
    const int8_t *shifts;
    const int32_t *end; /* of the sums */
} npu_m_channels;

#endif
