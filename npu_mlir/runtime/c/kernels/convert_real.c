/* Floats kept to bounds, and stored as floats, as booleans or, toward zero, as plain integers. */
#include "kernels/map.h"

NPU_KERNEL void npu_convert_real(const npu_map *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float reals[NPU_RUN];
        int32_t whole[NPU_RUN];
        npu_load_reals(reals, &p->input, call->in[0], run);
        if (p->output.type >= NPU_F32) {
            npu_finish_reals(call->out, &p->output, &p->bounds, reals, run);
            continue;
        }
        for (int32_t i = 0; i < run.count; i++)
            whole[i] = reals[i] >= 2147483648.0f   ? INT32_MAX
                       : reals[i] > -2147483648.0f ? (int32_t)reals[i]
                                                   : INT32_MIN;
        npu_store_ints(call->out, &p->output, whole, run);
    }
}
