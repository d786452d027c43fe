/* Finds the constants of floored.h for a block, if its sums are small enough for them. */
#ifndef NPU_VECTOR_PACK_FLOORED_H
#define NPU_VECTOR_PACK_FLOORED_H

#include "npu_math.h"
#include "vector/floored.h"

/* The least and the largest sum that a channel can have. */
typedef struct {
    int64_t least, largest;
} npu_sum_range;

enum { NPU_EXACT_IN_FLOATS = 1 << 24, NPU_LOW_BITS = 7 };

NPU_INLINE int32_t npu_result_of(int64_t sum, npu_factor factor, int once, npu_domain goal) {
    const int64_t steps = once ? npu_rescale_wide(sum, factor) : npu_rescale((int32_t)sum, factor);
    return npu_clamp(steps + goal.zero_point, goal.low, goal.high);
}

/* Sums that a float cannot hold do no harm where the result is at its bound already. A channel
 * with a tiny factor often has the same result for every sum, and needs only an offset. */
NPU_INLINE int npu_fit_channel(float constants[NPU_OFFSET + 1], npu_factor factor,
                               npu_sum_range range, int once, npu_domain goal) {
    const int32_t least = npu_result_of(range.least, factor, once, goal);
    const int32_t largest = npu_result_of(range.largest, factor, once, goal);
    constants[NPU_HIGH] = constants[NPU_LOW] = constants[NPU_NUDGE] = 0;
    constants[NPU_OFFSET] = (float)(least == largest ? least : goal.zero_point) + 0.5f;
    if (least == largest) return 1;
    const double unit = npu_factor_value((npu_factor){1, factor.shift});
    const int32_t half = 1 << (NPU_LOW_BITS - 1);
    const int32_t low = (int32_t)(((uint32_t)factor.multiplier + half) % (2 * half)) - half;
    constants[NPU_HIGH] = (float)(((int64_t)factor.multiplier - low) * unit);
    constants[NPU_LOW] = (float)(low * unit);
    constants[NPU_NUDGE] = once || factor.shift >= 0 ? 0 : (float)((1 << 30) * unit);
    const double reach = (double)(range.largest > -range.least ? range.largest : -range.least);
    const int fits_int32 = reach * npu_factor_value(factor) < 1 << 30;
    const int half_is_on_grid = unit * (1 << NPU_LOW_BITS) <= 0.5;
    return fits_int32 && half_is_on_grid &&
           (range.least >= -NPU_EXACT_IN_FLOATS ||
            npu_result_of(-NPU_EXACT_IN_FLOATS, factor, once, goal) == goal.low) &&
           (range.largest <= NPU_EXACT_IN_FLOATS ||
            npu_result_of(NPU_EXACT_IN_FLOATS, factor, once, goal) == goal.high);
}

/* Replaces a block's integer constants, which lie `lanes` apart, if all its channels allow it. */
NPU_INLINE int npu_pack_floored(npu_i32 *data, int32_t lanes, const npu_sum_range *ranges,
                                int32_t count, int once, npu_domain goal) {
    float found[NPU_SLICE][NPU_OFFSET + 1];
    for (int32_t i = 0; i < count; i++) {
        const npu_factor factor = {data[NPU_SCALE * lanes + i], data[NPU_SHIFT * lanes + i]};
        if (!npu_fit_channel(found[i], factor, ranges[i], once, goal)) return 0;
    }
    for (int32_t which = NPU_HIGH; which <= NPU_OFFSET; which++)
        for (int32_t i = 0; i < count; i++) ((npu_f32 *)data)[which * lanes + i] = found[i][which];
    return 1;
}

#endif
