/* Ties go to even, or with `function` set, away from zero. */
#include "kernels/map.h"

NPU_KERNEL void npu_quantize(const npu_map *p, const npu_call *call) {
    const float scale = p->scale;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float reals[NPU_RUN];
        int32_t steps[NPU_RUN];
        npu_load_reals(reals, &p->input, call->in[0], run);
        for (int32_t i = 0; i < run.count; i++) steps[i] = npu_round(reals[i] / scale);
        for (int32_t i = 0; p->function && i < run.count; i++) {
            const float rest = reals[i] / scale - (float)steps[i];
            steps[i] += reals[i] > 0 ? rest == 0.5f : -(rest == -0.5f);
        }
        npu_finish_ints(call->out, &p->output, &p->bounds, steps, run);
    }
}
