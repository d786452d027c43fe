#include "kernels/map.h"
#include "vector/grid.h"

NPU_INLINE int npu_accepts_gather(const npu_map *p) {
    return p->input.channel_stride == 1 && p->output.channel_stride == 1;
}

NPU_OUTLINED void npu_vector_gather(const npu_map *p, const npu_call *call) {
    const npu_i32 *indices = (const npu_i32 *)call->in[1];
    const int32_t length = p->input.width, size = npu_type_size(p->output.type);
    const int32_t channels = call->channels.end - call->channels.begin;
    const int32_t most = p->output.pixel_stride == channels ? NPU_RUN : 1;
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < p->output.width; x += most) {
            const int32_t count = npu_min(most, p->output.width - x), first = call->channels.begin;
            int32_t offsets[NPU_RUN];
            for (int32_t i = 0; i < count; i++) {
                const int32_t index = indices[x + i] + (indices[x + i] < 0 ? length : 0);
                offsets[i] = npu_min(npu_max(index, 0), length - 1) * p->input.pixel_stride * size;
            }
            npu_pick_runs((uint8_t *)call->out + size * npu_index(&p->output, y, x, first),
                          (const uint8_t *)call->in[0] + size * npu_index(&p->input, y, 0, first),
                          offsets, count, channels * size);
        }
}
