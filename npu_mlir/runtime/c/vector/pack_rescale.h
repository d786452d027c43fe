/* Finds the constants of quick_rescale.h for a block, if its factors and its sums allow them. */
#ifndef NPU_VECTOR_PACK_RESCALE_H
#define NPU_VECTOR_PACK_RESCALE_H

#include "npu_math.h"
#include "vector/packed.h"

/* The least and the largest sum that a channel can have. */
typedef struct {
    int64_t least, largest;
} npu_sum_range;

/* What a channel's rescale must do. With `once`, it is npu_rescale_wide. */
typedef struct {
    npu_factor factor;
    npu_sum_range range;
    int once;
    npu_domain goal;
} npu_channel;

/* The start among them is added to the channel's own. */
typedef npu_word npu_constants[NPU_OFFSET + 1];

#if NPU_HAS_FLOORED_FMA
enum { NPU_EXACT_IN_FLOATS = 1 << 24, NPU_LOW_BITS = 7 };

NPU_INLINE int32_t npu_result_of(const npu_channel *c, int64_t sum) {
    const int64_t steps =
        c->once ? npu_rescale_wide(sum, c->factor) : npu_rescale((int32_t)sum, c->factor);
    return npu_clamp(steps + c->goal.zero_point, c->goal.low, c->goal.high);
}

/* The result steps up to `first` + i at the sum steps[i]. A line of this slope, in the multiplier's
 * units, does so too if its offset lies in a range, whose whole slopes go to the start. */
NPU_INLINE int npu_fit_slope(npu_constants found, const npu_channel *c, const int64_t steps[],
                             int32_t first, int32_t count, int64_t slope) {
    const int64_t one = (int64_t)1 << (31 - c->factor.shift), grain = 1 << NPU_LOW_BITS;
    int64_t least = INT64_MIN, beyond = INT64_MAX;
    for (int32_t i = 0; i < count; i++) {
        const int64_t needed = (first + i) * one - steps[i] * slope;
        least = needed > least ? needed : least;
        beyond = needed + slope < beyond ? needed + slope : beyond;
    }
    least = (least + grain - 1) & -grain;
    found[NPU_START].bits = (int32_t)(least / slope);
    found[NPU_HIGH].real = (float)slope / (float)one;
    found[NPU_OFFSET].real = (float)(least % slope) / (float)one;
    return least < beyond;
}

/* For results that are bytes and not below their zero point. The limits on the shift and the range
 * keep the sums at the steps exact in floats, and all others within int32. */
NPU_INLINE int npu_fit_line(npu_constants found, const npu_channel *c, int32_t least,
                            int32_t largest) {
    const int64_t multiplier = c->factor.multiplier, grain = 1 << NPU_LOW_BITS;
    if (c->once || c->goal.low < INT8_MIN || c->goal.high > INT8_MAX) return 0;
    if (c->factor.shift >= 0 || c->factor.shift < -15 || multiplier < 1 << 30) return 0;
    if (c->range.least < -(1 << 30) || c->range.largest > 1 << 30) return 0;
    /* Where no bound holds the line at an end, the next step beyond must be in its place too. */
    least -= least > c->goal.low, largest += largest < c->goal.high;
    const int64_t one = (int64_t)1 << (31 - c->factor.shift);
    const int64_t first = (least + 1 - c->goal.zero_point) * one - one / 2 - (1 << 30);
    int64_t steps[255];
    for (int32_t i = 0; i < largest - least; i++)
        steps[i] = (first + i * one + multiplier - 1) / multiplier;
    const int64_t below = multiplier & -grain;
    return npu_fit_slope(found, c, steps, least + 1, largest - least, below) ||
           npu_fit_slope(found, c, steps, least + 1, largest - least, below + grain);
}

/* Sums that a float cannot hold do no harm where the result is at its bound already. */
NPU_INLINE int npu_fit_fine_line(npu_constants found, const npu_channel *c) {
    const npu_factor factor = c->factor;
    const npu_sum_range range = c->range;
    const double unit = npu_factor_value((npu_factor){1, factor.shift});
    const int32_t half = 1 << (NPU_LOW_BITS - 1);
    const int32_t low = (int32_t)(((uint32_t)factor.multiplier + half) % (2 * half)) - half;
    found[NPU_HIGH].real = (float)(((int64_t)factor.multiplier - low) * unit);
    found[NPU_LOW].real = (float)(low * unit);
    found[NPU_NUDGE].real = c->once || factor.shift >= 0 ? 0 : (float)((1 << 30) * unit);
    found[NPU_OFFSET].real = (float)c->goal.zero_point + 0.5f;
    const double reach = (double)(range.largest > -range.least ? range.largest : -range.least);
    const int fits_int32 = reach * npu_factor_value(factor) < 1 << 30;
    const int half_is_on_grid = unit * (1 << NPU_LOW_BITS) <= 0.5;
    return fits_int32 && half_is_on_grid &&
           (range.least >= -NPU_EXACT_IN_FLOATS ||
            npu_result_of(c, -NPU_EXACT_IN_FLOATS) == c->goal.low) &&
           (range.largest <= NPU_EXACT_IN_FLOATS ||
            npu_result_of(c, NPU_EXACT_IN_FLOATS) == c->goal.high);
}

/* A channel with a tiny factor often has the same result for every sum, and needs only an offset.
 */
NPU_INLINE int npu_fit_channel(npu_constants found, const npu_channel *c, int kind) {
    const int32_t least = npu_result_of(c, c->range.least);
    const int32_t largest = npu_result_of(c, c->range.largest);
    found[NPU_OFFSET].real = (float)least + 0.5f;
    if (least == largest) return 1;
    return kind == NPU_QUICK_UP ? npu_fit_line(found, c, least, largest)
                                : npu_fit_fine_line(found, c);
}
#else
NPU_INLINE int npu_fit_channel(npu_constants found, const npu_channel *c, int kind) {
    found[NPU_SCALE].bits = c->factor.multiplier;
    found[NPU_SHIFT].bits = c->factor.shift;
    found[NPU_OFFSET].bits = c->goal.zero_point;
    return (void)kind, !c->once && c->factor.shift < 0;
}
#endif

/* Replaces a block's integer constants, which lie a slice apart, if all its channels allow it. */
NPU_INLINE int npu_pack_quick_rescale(npu_i32 *data, const npu_channel channels[], int32_t count,
                                      int kind) {
    npu_constants found[NPU_SLICE];
    for (int32_t i = 0; i < count; i++) {
        for (int32_t which = NPU_START; which <= NPU_OFFSET; which++) found[i][which].bits = 0;
        if (!npu_fit_channel(found[i], channels + i, kind)) return 0;
    }
    for (int32_t which = NPU_START; which <= NPU_OFFSET; which++)
        for (int32_t i = 0; i < count; i++) data[which * NPU_SLICE + i] = found[i][which].bits;
    return 1;
}

#endif
