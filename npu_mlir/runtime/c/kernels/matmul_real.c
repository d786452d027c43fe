#include "kernels/matmul.h"

NPU_KERNEL void npu_matmul_real(const npu_matmul *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float sums[NPU_RUN], row[NPU_RUN], weight;
        for (int32_t i = 0; i < run.count; i++) sums[i] = 0;
        for (int32_t k = 0; k < p->lhs.channels; k++) {
            npu_run one = {run.y, run.x, k, 1};
            npu_load_reals(&weight, &p->lhs, call->in[0], one);
            npu_load_reals(row, &p->rhs, call->in[1], npu_run_at(run, run.y, k));
            for (int32_t i = 0; i < run.count; i++) sums[i] += weight * row[i];
        }
        npu_finish_reals(call->out, &p->output, &p->bounds, sums, run);
    }
}
