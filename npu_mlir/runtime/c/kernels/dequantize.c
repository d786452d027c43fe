/* Integers to floats. A plain cast has a scale of one. */
#include "kernels/map.h"

NPU_KERNEL void npu_dequantize(const npu_map *p, const npu_call *call) {
    const float scale = p->scale;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int32_t steps[NPU_RUN];
        float reals[NPU_RUN];
        npu_load_ints(steps, &p->input, call->in[0], run);
        for (int32_t i = 0; i < run.count; i++) reals[i] = (float)steps[i] * scale;
        npu_finish_reals(call->out, &p->output, &p->bounds, reals, run);
    }
}
