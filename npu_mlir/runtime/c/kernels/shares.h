/* How an integer softmax turns each exponential into its share of their total. */
#ifndef NPU_SHARES_H
#define NPU_SHARES_H

#include "kernels/line.h"

/* The high product with `reciprocal` has so many `bits` more than the output. */
typedef struct {
    int32_t reciprocal, bits;
} npu_shares;

/* 1 / (1 + x) for x in [0, 1), both Q31, by three steps of Newton's method in Q29. */
NPU_INLINE int32_t npu_one_over_one_plus(int32_t x) {
    const int32_t half = (int32_t)(((int64_t)x + INT32_MAX + 1) / 2);
    int32_t estimate = 1515870810 + npu_high_product(half, -1010580540);
    for (int step = 0; step < 3; step++)
        estimate += 4 * npu_high_product(estimate, (1 << 29) - npu_high_product(half, estimate));
    return npu_clamp(2 * (int64_t)estimate, INT32_MIN, INT32_MAX);
}

/* The total is Q19. A zero point at the least value gives the output one more bit. */
NPU_INLINE npu_shares npu_shares_of(int64_t total, const npu_tensor *output) {
    int32_t doublings = 0;
    while (total >> (20 + doublings) > 0) doublings++;
    const npu_shares shares = {
        npu_one_over_one_plus((int32_t)((total * 4096 >> doublings) & INT32_MAX)),
        doublings + (output->type == NPU_I16 ? 16 : 24) - (output->zero_point != 0)};
    return shares;
}

#endif
