/* The weights are Q10, and the output keeps the input's scale, as in TFLite Micro. */
#include "kernels/resize.h"
#include "npu_fixed.h"

NPU_KERNEL void npu_resize_int(const npu_resize *p, const npu_call *call) {
    const npu_i32 *down = (const npu_i32 *)call->in[NPU_ROW_WEIGHTS],
                  *across = (const npu_i32 *)call->in[NPU_COLUMN_WEIGHTS];
    const int32_t zero = p->input.zero_point;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t sums[NPU_RUN];
        int32_t pixel[NPU_RUN];
        for (int32_t i = 0; i < run.count; i++) sums[i] = 0;
        NPU_EACH_TAP(r, c, p, run) {
            const int64_t weight = down[r] * across[c];
            npu_load_ints(pixel, &p->input, call->in[0], npu_tap_source(p, call, run, r, c));
            for (int32_t i = 0; i < run.count; i++) sums[i] += (pixel[i] + zero) * weight;
        }
        for (int32_t i = 0; i < run.count; i++)
            pixel[i] = (int32_t)npu_shift_right(sums[i], 20) - zero;
        npu_finish_ints(call->out, &p->output, &p->bounds, pixel, run);
    }
}
