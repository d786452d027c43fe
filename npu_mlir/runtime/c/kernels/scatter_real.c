#include "kernels/binary.h"
#include "kernels/scatter.h"

NPU_INLINE float npu_merge_real(int32_t function, float x, float y) {
    switch (function) {
    case NPU_ADD: return x + y;
    case NPU_MUL: return x * y;
    case NPU_MAX: return y != y || y > x ? y : x;
    default: return y != y || y < x ? y : x;
    }
}

NPU_KERNEL void npu_scatter_real(const npu_update *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->updates);) {
        const npu_run to = npu_run_at(run, run.y, npu_scattered(p, call, run.x));
        if (to.x < 0) continue;
        float values[NPU_RUN], updates[NPU_RUN];
        npu_load_reals(values, &p->output, call->out, to);
        npu_load_reals(updates, &p->updates, call->in[1], run);
        for (int32_t i = 0; i < run.count; i++)
            values[i] = npu_merge_real(p->function, values[i], updates[i]);
        npu_store_reals(call->out, &p->output, values, to);
    }
}
