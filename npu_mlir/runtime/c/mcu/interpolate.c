#include "mcu/knots.h"

NPU_TEMPLATE void npu_mcu_interpolate(const npu_map *p, const npu_call *call, int32_t traits) {
    const npu_i16 *const knots = (const npu_i16 *)call->in[1];
    const int32_t gap = p->function, bits = gap + (traits & NPU_WIDE_OUTPUT ? 0 : 8);
    NPU_MAP(
        p, call, traits, steps, n,
        npu_drop_bits(npu_between_knots(knots, gap, npu_vadd(steps, npu_vsplat(32768)), n), bits));
}
