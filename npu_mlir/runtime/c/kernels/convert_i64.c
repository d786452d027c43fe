/* Casts between plain integers, and between int64 and floats. */
#include "kernels/i64.h"
#include "kernels/map.h"

/* Toward zero, saturating. NaN gives the least value. */
NPU_INLINE int64_t npu_truncate(float x) {
    const float limit = 9223372036854775808.0f;
    return x >= limit ? INT64_MAX : x > -limit ? (int64_t)x : INT64_MIN;
}

NPU_INLINE int npu_is_real(const npu_tensor *t) {
    return NPU_WITH_FLOATS && (t->type == NPU_F32 || t->type == NPU_F16);
}

NPU_KERNEL void npu_convert_i64(const npu_map *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t values[NPU_RUN];
        float reals[NPU_RUN];
        if (npu_is_real(&p->input)) {
            npu_load_reals(reals, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++) values[i] = npu_truncate(reals[i]);
        } else {
            npu_load_i64(values, &p->input, call->in[0], run);
        }
        if (npu_is_real(&p->output)) {
            for (int32_t i = 0; i < run.count; i++) reals[i] = (float)values[i];
            npu_finish_reals(call->out, &p->output, &p->bounds, reals, run);
        } else {
            npu_store_i64(call->out, &p->output, values, run);
        }
    }
}
