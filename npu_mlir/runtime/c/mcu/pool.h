/* Sums, means, maxima and minima, over windows that are small enough for totals of 32 bits. */
#ifndef NPU_MCU_POOL_H
#define NPU_MCU_POOL_H

#include "kernels/reduce.h"
#include "mcu/elements.h"

NPU_TEMPLATE npu_ints npu_no_total(int32_t function) {
    return npu_vsplat(function == NPU_LARGEST ? INT16_MIN : function == NPU_LEAST ? INT16_MAX : 0);
}

/* Folds in the stored values of `count` pixels, which lie `step` bytes apart. */
NPU_TEMPLATE npu_ints npu_fold_row(npu_ints total, int32_t function, const int8_t *at, int32_t size,
                                   int32_t count, int32_t step, int32_t n) {
    for (int32_t k = 0; function == NPU_LARGEST && k < count; k++)
        total = npu_vmax(total, npu_vload(at + k * step, size, n));
    for (int32_t k = 0; function == NPU_LEAST && k < count; k++)
        total = npu_vmin(total, npu_vload(at + k * step, size, n));
    for (int32_t k = 0; function <= NPU_MEAN && k < count; k++)
        total = npu_vadd(total, npu_vload(at + k * step, size, n));
    return total;
}

/* npu_divide of x * 2^bits, with no division of 64 bits. */
NPU_TEMPLATE int32_t npu_mean_of(int32_t x, uint32_t count, int32_t bits) {
    const uint32_t size = (uint32_t)(x < 0 ? -x : x), whole = bits ? size / count : 0;
    const uint32_t mean = (whole << bits) + (((size - whole * count) << bits) + count / 2) / count;
    return x < 0 ? -(int32_t)mean : (int32_t)mean;
}

/* npu_reduced, of a total of `count` stored values. */
NPU_TEMPLATE npu_ints npu_vreduced(const npu_reduce *p, npu_ints total, int32_t count, int32_t n) {
    const int32_t zero = p->input.zero_point, is_scaled = p->factor.multiplier != 0;
    if (p->function > NPU_MEAN) return npu_vsub(total, npu_vsplat(zero));
    if (p->function == NPU_SUM || is_scaled) total = npu_vsub(total, npu_vsplat(zero * count));
    if (p->function == NPU_SUM) return npu_vrescale_by(total, p->factor);
    int32_t means[NPU_LANES];
    npu_vstore(means, 4, total, NPU_LANES);
    for (int32_t i = 0; i < n; i++) means[i] = npu_mean_of(means[i], count, is_scaled ? 8 : 0);
    total = npu_vload(means, 4, NPU_LANES);
    return is_scaled ? npu_vrescale_by(total, p->factor) : npu_vsub(total, npu_vsplat(zero));
}

#endif
