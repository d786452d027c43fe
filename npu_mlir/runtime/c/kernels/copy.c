/* A strided copy, which serves transposes, slices, broadcasts, padding and concatenation. */
#include "kernels/map.h"

NPU_KERNEL void npu_copy(const npu_map *p, const npu_call *call) {
    npu_run run = {0, 0, call->channels.begin, call->channels.end - call->channels.begin};
    for (run.y = call->rows.begin; run.y < call->rows.end; run.y++)
        for (run.x = 0; run.x < p->output.width; run.x++)
            npu_copy_run(call->out, &p->output, run, call->in[0], &p->input, run.y, run.x);
}
