#include "mcu/knots.h"

NPU_TEMPLATE npu_ints npu_sigmoid_of(npu_ints x, int32_t n, const npu_i16 *knots, int is_tanh,
                                     npu_factor factor) {
    const int32_t gap = is_tanh ? 8 : 9, last = (255 << gap) - 1;
    x = npu_drop_bits(npu_vmul(x, npu_vsplat(factor.multiplier)), factor.shift);
    const npu_ints distance = npu_vmax(x, npu_vsub(npu_vsplat(0), x));
    const npu_ints is_beyond = npu_vshr(npu_vsub(npu_vsplat(last), distance), 31);
    const npu_ints limit = npu_vand(is_beyond, npu_vsplat((is_tanh ? 32767 : 32766) << gap));
    npu_ints y = npu_between_knots(knots, gap, npu_vclamp(distance, 0, last), n);
    y = npu_drop_bits(npu_vadd(npu_vsub(y, npu_vand(y, is_beyond)), limit), is_tanh ? 8 : 10);
    y = npu_vsub(y, npu_vand(npu_vshl(y, 1), npu_vshr(x, 31)));
    return npu_vadd(y, npu_vsplat(is_tanh ? 0 : 1 << 14));
}

NPU_TEMPLATE void npu_mcu_sigmoid_int(const npu_map *p, const npu_call *call, int32_t traits) {
    const npu_i16 *const knots = (const npu_i16 *)call->in[1];
    const npu_factor factor = p->factor;
    const int is_tanh = p->function;
    NPU_MAP(p, call, traits, steps, n, npu_sigmoid_of(steps, n, knots, is_tanh, factor));
}
