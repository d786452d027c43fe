/* `scale` is the function's alpha. */
#include "kernels/unary.h"

NPU_KERNEL void npu_unary_real(const npu_map *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float values[NPU_RUN], results[NPU_RUN];
        npu_load_reals(values, &p->input, call->in[0], run);
        npu_apply(results, values, run.count, p->function, p->scale);
        npu_finish_reals(call->out, &p->output, &p->bounds, results, run);
    }
}
