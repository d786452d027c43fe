#include "kernels/map.h"

NPU_KERNEL void npu_quantize(const npu_map *p, const npu_call *call) {
    const float scale = p->scale;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float reals[NPU_RUN];
        int32_t steps[NPU_RUN];
        npu_load_reals(reals, &p->input, call->in[0], run);
        for (int32_t i = 0; i < run.count; i++) steps[i] = npu_round(reals[i] / scale);
        npu_finish_ints(call->out, &p->output, &p->bounds, steps, run);
    }
}
