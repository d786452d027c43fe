#include "vector/doubles.h"
#include "vector/pool.h"
#include "vector/rescale.h"

NPU_INLINE int npu_accepts_reduce_int(const npu_reduce *p) {
    const int64_t taps = (int64_t)p->window.rows.size * p->window.columns.size;
    if (!npu_can_pool(p) || !npu_is_quantized(p->input.type) || !npu_is_quantized(p->output.type))
        return 0;
    if (p->function == NPU_LARGEST) return 1;
    if (p->function == NPU_SUM)
        return p->input.type == NPU_I8 && taps < 1 << 23 && npu_can_scale(p->factor);
    return p->function == NPU_MEAN && taps < 1 << 15 && npu_can_scale(p->factor);
}

/* The largest of some bytes needs no more work if the output can take it as it is. */
NPU_INLINE int npu_keeps_bytes(const npu_reduce *p) {
    return p->function == NPU_LARGEST && p->input.type == NPU_I8 && p->output.type == NPU_I8 &&
           p->input.zero_point == p->output.zero_point && p->bounds.high == INT8_MAX;
}

NPU_STEP void npu_pool_bytes(const npu_reduce *p, const npu_call *call, npu_area area,
                             int32_t channel, int32_t count) {
    const int8_t *input = call->in[0];
    npu_ints largest = npu_splat((int32_t)((p->bounds.low & 0xFF) * 0x01010101u));
    NPU_OVER_AREA(at, area, channel)
        largest = npu_largest_bytes(largest, npu_load_bytes(input + at, count));
    npu_store_bytes((int8_t *)call->out + area.output + channel, largest, count);
}

/* npu_divide of x * unit. Such quotients are never near enough to an integer for a double to err.
 */
NPU_VECTOR npu_ints npu_divide_all(npu_ints x, int32_t unit, int32_t divisor) {
    const npu_ints negative = x < 0;
    const npu_doubles dividend =
        npu_accumulate(npu_splat_double(divisor / 2 + 0.5), (x ^ negative) - negative, 0, unit);
    return (npu_truncated(dividend, 1.0 / divisor) ^ negative) - negative;
}

NPU_VECTOR npu_ints npu_from_totals(const npu_reduce *p, npu_ints totals, int32_t taps) {
    const int32_t zero = p->input.zero_point;
    if (p->function == NPU_LARGEST) return totals - zero;
    if (p->function == NPU_MEAN && !p->factor.multiplier)
        return npu_divide_all(totals, 1, taps) - zero;
    const npu_scaler scaler = npu_scaler_for(p->factor);
    totals -= zero * taps;
    return npu_scale(p->function == NPU_MEAN ? npu_divide_all(totals, 256, taps) : totals, &scaler,
                     NPU_ANY_FACTOR);
}

NPU_STEP void npu_pool_ints(const npu_reduce *p, const npu_call *call, npu_area area,
                            int32_t channel, int32_t count) {
    const int32_t type = p->input.type, largest = p->function == NPU_LARGEST;
    npu_ints totals = npu_splat(largest ? INT32_MIN : 0);
    NPU_OVER_AREA(at, area, channel) {
        const npu_ints x = npu_load_as(type, call->in[0], at, count);
        totals = largest ? npu_largest(totals, x) : totals + x;
    }
    totals = npu_bounded_ints(npu_from_totals(p, totals, area.rows * area.columns),
                              p->output.zero_point, &p->bounds);
    npu_store_as(p->output.type, call->out, area.output + channel, totals, count);
}

NPU_OUTLINED void npu_vector_reduce_int(const npu_reduce *given, const npu_call *call) {
    const npu_reduce p = *given;
    if (npu_keeps_bytes(&p))
        npu_pool_by(&p, call, npu_pool_bytes, NPU_VECTOR_BYTES);
    else
        npu_pool_by(&p, call, npu_pool_ints, NPU_LANES);
}
