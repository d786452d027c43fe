#include "kernels/map.h"
#include "mcu/real_elements.h"

NPU_TEMPLATE npu_reals npu_steps_as_reals(npu_elements in, int32_t c, int32_t n) {
    int32_t steps[NPU_REAL_LANES] = {0};
    NPU_UNROLL(4)
    for (int32_t i = 0; i < n; i += NPU_LANES) {
        const int32_t some = npu_min(n, NPU_LANES);
        npu_vstore(steps + i, 4, npu_steps_at(in, c + i, some), some);
    }
    return npu_fconvert(steps);
}

NPU_TEMPLATE void npu_mcu_dequantize(const npu_map *p, const npu_call *call, int32_t traits) {
    const float scale = p->scale;
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_elements in =
            npu_elements_of(call->in[0], &p->input, npu_size(traits, NPU_WIDE_INPUT), y, x);
        NPU_STORE_REALS(c, n, call, p, y, x, traits,
                        npu_fscale(npu_steps_as_reals(in, c, n), scale));
    }
}
