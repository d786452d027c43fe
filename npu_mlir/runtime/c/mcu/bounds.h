/* The last step of every integer kernel. */
#ifndef NPU_BOUNDS_H
#define NPU_BOUNDS_H

#include "mcu/traits.h"

typedef struct {
    int32_t zero, low, high;
} npu_range;

/* With a type's own limits as constants, one instruction may keep to both. */
NPU_TEMPLATE npu_range npu_range_of(const npu_tensor *t, const npu_bounds *bounds, int32_t traits) {
    const int32_t most = traits & NPU_WIDE_OUTPUT ? INT16_MAX : INT8_MAX;
    const npu_range full = {t->zero_point, ~most, most};
    const npu_range given = {t->zero_point, bounds->low, bounds->high};
    return traits & NPU_FULL_RANGE ? full : given;
}

#if defined(NPU_SCALAR_LANES_H) && defined(__ARM_FEATURE_SAT) && defined(__GNUC__)
#define NPU_SATURATE(x, bits) __asm__("ssat %0, #" #bits ", %1" : "=r"(x) : "r"(x))
#endif

NPU_TEMPLATE npu_ints npu_vclamp(npu_ints x, int32_t low, int32_t high) {
#ifdef NPU_SATURATE
    if (__builtin_constant_p(high) && low == ~high && (high == INT8_MAX || high == INT16_MAX)) {
        if (high == INT8_MAX) NPU_SATURATE(x, 8);
        if (high == INT16_MAX) NPU_SATURATE(x, 16);
        return x;
    }
#endif
    return npu_vmin(npu_vmax(x, npu_vsplat(low)), npu_vsplat(high));
}

/* Any number of steps as a stored value. */
NPU_TEMPLATE npu_ints npu_vbound(npu_ints steps, npu_range range) {
#ifdef NPU_SATURATE
    NPU_SATURATE(steps, 24);
    return npu_vclamp(steps + range.zero, range.low, range.high);
#else
    steps = npu_vclamp(steps, range.low - range.zero, range.high - range.zero);
    return npu_vadd(steps, npu_vsplat(range.zero));
#endif
}

#endif
