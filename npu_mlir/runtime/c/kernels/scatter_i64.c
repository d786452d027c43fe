#include "kernels/binary.h"
#include "kernels/i64.h"
#include "kernels/scatter.h"

NPU_INLINE int64_t npu_merge_i64(int32_t function, int64_t x, int64_t y) {
    switch (function) {
    case NPU_ADD: return npu_plus(x, y);
    case NPU_MUL: return npu_times(x, y);
    case NPU_MAX: return y > x ? y : x;
    default: return y < x ? y : x;
    }
}

NPU_KERNEL void npu_scatter_i64(const npu_update *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->updates);) {
        const npu_run to = npu_run_at(run, run.y, npu_scattered(p, call, run.x));
        if (to.x < 0) continue;
        int64_t values[NPU_RUN], updates[NPU_RUN];
        npu_load_i64(values, &p->output, call->out, to);
        npu_load_i64(updates, &p->updates, call->in[1], run);
        for (int32_t i = 0; i < run.count; i++)
            values[i] = npu_merge_i64(p->function, values[i], updates[i]);
        npu_store_i64(call->out, &p->output, values, to);
    }
}
