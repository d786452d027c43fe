/* An integer normalization widens the deviations from the mean to 20 bits. Divided by their
 * standard deviation, sigma, they are Q12. */
#ifndef NPU_DEVIATION_H
#define NPU_DEVIATION_H

#include "kernels/line.h"

NPU_INLINE int64_t npu_whole_root(int64_t x) {
    int64_t root = 0;
    for (int64_t bit = (int64_t)1 << 30; bit; bit >>= 1)
        if ((root + bit) * (root + bit) <= x) root += bit;
    return root ? root : 1; /* it serves as a divisor */
}

/* What one step of the input is widened to. */
NPU_INLINE int32_t npu_widened_step(const npu_line *p) {
    return p->input.type == NPU_I16 ? 1 << 4 : 1 << 12;
}

/* From the sum of the deviations' squares, with 8 more bits than they have. */
NPU_INLINE int64_t npu_sigma_of(const npu_line *p, int64_t squares) {
    const int64_t epsilon = (int64_t)p->epsilon.multiplier << p->epsilon.shift;
    return npu_whole_root((squares / p->input.channels + epsilon) << 16);
}

#endif
