#include "kernels/binary_real.h"

NPU_KERNEL void npu_binary_real(const npu_binary *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float a[NPU_RUN], b[NPU_RUN], results[NPU_RUN];
        npu_load_reals(a, &p->lhs, call->in[0], run);
        npu_load_reals(b, &p->rhs, call->in[1], run);
        npu_combine_reals(results, a, b, run.count, p->function);
        npu_finish_reals(call->out, &p->output, &p->bounds, results, run);
    }
}
