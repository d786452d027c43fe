#include "kernels/choice.h"

NPU_KERNEL void npu_select(const npu_choice *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int32_t holds[NPU_RUN];
        npu_load_ints(holds, &p->condition, call->in[0], run);
        for (int32_t i = 0; i < run.count; i++) {
            npu_run one = {run.y, run.x, run.channel + i, 1};
            npu_copy_run(call->out, &p->output, one, call->in[holds[i] ? 1 : 2],
                         holds[i] ? &p->chosen : &p->otherwise, run.y, run.x);
        }
    }
}
