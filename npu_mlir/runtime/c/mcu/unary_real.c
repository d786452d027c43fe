/* The portable functions, of which a layer's own copy keeps just one. */
#include "kernels/unary.h"
#include "mcu/elements.h"

NPU_TEMPLATE void npu_mcu_unary_real(const npu_map *p, const npu_call *call, int32_t traits) {
    const npu_bounds bounds = p->bounds;
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_f32 *const in = (const npu_f32 *)call->in[0] + npu_index(&p->input, y, x, 0);
        npu_f32 *const out = (npu_f32 *)call->out + npu_index(&p->output, y, x, 0);
        for (int32_t first = 0; first < p->output.channels; first += NPU_CHANNELS) {
            const int32_t count = npu_min(NPU_CHANNELS, p->output.channels - first);
            float results[NPU_CHANNELS];
            npu_apply(results, in + first, count, p->function, p->scale);
            for (int32_t i = 0; i < count; i++)
                out[first + i] =
                    traits & NPU_FULL_RANGE ? results[i] : npu_clamp_real(results[i], &bounds);
        }
    }
}
