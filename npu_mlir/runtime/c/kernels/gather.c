/* Picks pixels of each row by int32 indices, which may count from the end and are clamped. */
#include "kernels/map.h"

NPU_KERNEL void npu_gather(const npu_map *p, const npu_call *call) {
    const npu_i32 *indices = (const npu_i32 *)call->in[1];
    const int32_t length = p->input.width;
    npu_run run = {0, 0, call->channels.begin, call->channels.end - call->channels.begin};
    for (run.y = call->rows.begin; run.y < call->rows.end; run.y++)
        for (run.x = 0; run.x < p->output.width; run.x++) {
            const int32_t index = indices[run.x] + (indices[run.x] < 0 ? length : 0);
            npu_copy_run(call->out, &p->output, run, call->in[0], &p->input, run.y,
                         npu_clamp(index, 0, length - 1));
        }
}
