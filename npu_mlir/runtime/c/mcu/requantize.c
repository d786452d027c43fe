#include "kernels/map.h"
#include "mcu/elements.h"

NPU_TEMPLATE void npu_mcu_requantize(const npu_map *p, const npu_call *call, int32_t traits) {
    const npu_range range = npu_range_of(&p->output, &p->bounds, traits);
    const npu_factor factor = p->factor;
    NPU_MAP(p, call, traits, steps, n,
            npu_vbound(factor.multiplier ? npu_vrescale_by(steps, factor) : steps, range));
}
