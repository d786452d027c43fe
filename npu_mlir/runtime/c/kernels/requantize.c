/* Integers to integers. With no multiplier, only the zero point and the bounds change. */
#include "kernels/map.h"

NPU_KERNEL void npu_requantize(const npu_map *p, const npu_call *call) {
    const npu_factor factor = p->factor;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int32_t steps[NPU_RUN];
        npu_load_ints(steps, &p->input, call->in[0], run);
        for (int32_t i = 0; factor.multiplier && i < run.count; i++)
            steps[i] = npu_rescale(steps[i], factor);
        npu_finish_ints(call->out, &p->output, &p->bounds, steps, run);
    }
}
