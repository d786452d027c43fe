/* Of float32, with ties to even. Neither Helium nor Zve32x divides, so it takes one at a time. */
#include "kernels/map.h"
#include "mcu/elements.h"

NPU_TEMPLATE void npu_mcu_quantize(const npu_map *p, const npu_call *call, int32_t traits) {
    const npu_range range = npu_range_of(&p->output, &p->bounds, traits);
    const int32_t size = npu_size(traits, NPU_WIDE_OUTPUT), stride = p->output.channel_stride;
    const float scale = p->scale;
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_f32 *const in = (const npu_f32 *)call->in[0] + npu_index(&p->input, y, x, 0);
        int8_t *const out = (int8_t *)call->out + size * npu_index(&p->output, y, x, 0);
        for (int32_t c = 0, count = p->output.channels; c < count; c++) {
            const npu_ints steps = npu_vsplat(npu_round(in[c] / scale) + range.zero);
            npu_vstore(out + c * stride * size, size, npu_vclamp(steps, range.low, range.high), 1);
        }
    }
}
