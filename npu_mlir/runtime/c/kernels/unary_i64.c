#include "kernels/i64.h"
#include "kernels/unary.h"

NPU_INLINE int64_t npu_apply_i64(int32_t function, int64_t x) {
    switch (function) {
    case NPU_ABS: return x < 0 ? npu_minus(0, x) : x;
    case NPU_NEG: return npu_minus(0, x);
    case NPU_SIGN: return (x > 0) - (x < 0);
    case NPU_SQUARE: return npu_times(x, x);
    default: return !x;
    }
}

NPU_KERNEL void npu_unary_i64(const npu_map *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t values[NPU_RUN];
        npu_load_i64(values, &p->input, call->in[0], run);
        for (int32_t i = 0; i < run.count; i++) values[i] = npu_apply_i64(p->function, values[i]);
        npu_store_i64(call->out, &p->output, values, run);
    }
}
