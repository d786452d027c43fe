#include "kernels/resize.h"

NPU_KERNEL void npu_resize_real(const npu_resize *p, const npu_call *call) {
    const npu_f32 *down = (const npu_f32 *)call->in[NPU_ROW_WEIGHTS],
                  *across = (const npu_f32 *)call->in[NPU_COLUMN_WEIGHTS];
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float sums[NPU_RUN], pixel[NPU_RUN];
        for (int32_t i = 0; i < run.count; i++) sums[i] = 0;
        NPU_EACH_TAP(r, c, p, run) {
            const float weight = down[r] * across[c];
            npu_load_reals(pixel, &p->input, call->in[0], npu_tap_source(p, call, run, r, c));
            for (int32_t i = 0; i < run.count; i++) sums[i] += pixel[i] * weight;
        }
        npu_finish_reals(call->out, &p->output, &p->bounds, sums, run);
    }
}
