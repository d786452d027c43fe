#include "kernels/matmul.h"

NPU_KERNEL void npu_matmul_int(const npu_matmul *p, const npu_call *call) {
    const int wide = p->lhs.type == NPU_I16 || p->rhs.type == NPU_I16;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t sums[NPU_RUN];
        int32_t values[NPU_RUN];
        for (int32_t i = 0; i < run.count; i++) sums[i] = 0;
        for (int32_t k = 0; k < p->lhs.channels; k++) {
            npu_run one = {run.y, run.x, k, 1};
            int32_t weight;
            npu_load_ints(&weight, &p->lhs, call->in[0], one);
            npu_load_ints(values, &p->rhs, call->in[1], npu_run_at(run, run.y, k));
            for (int32_t i = 0; i < run.count; i++) sums[i] += weight * values[i];
        }
        if (NPU_WITH_FLOATS && p->scale != 0) {
            float reals[NPU_RUN];
            for (int32_t i = 0; i < run.count; i++) reals[i] = (float)sums[i] * p->scale;
            npu_finish_reals(call->out, &p->output, &p->bounds, reals, run);
            continue;
        }
        for (int32_t i = 0; i < run.count; i++)
            values[i] = wide ? npu_clamp(npu_rescale_wide(sums[i], p->factor), INT32_MIN, INT32_MAX)
                             : npu_rescale((int32_t)sums[i], p->factor);
        npu_finish_ints(call->out, &p->output, &p->bounds, values, run);
    }
}
