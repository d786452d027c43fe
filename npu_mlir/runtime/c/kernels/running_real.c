/* A global pool that is called on its input's rows in order, with double totals in the scratch. */
#include "kernels/reduce.h"

typedef double npu_f64 NPU_ALIASES;

NPU_KERNEL void npu_running_real(const npu_reduce *p, const npu_call *call) {
    const int32_t divisor = p->function == NPU_MEAN ? p->input.height * p->input.width : 1;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->input);) {
        npu_f64 *totals = (npu_f64 *)call->scratch + run.channel;
        float pixel[NPU_RUN];
        npu_load_reals(pixel, &p->input, call->in[0], run);
        if (run.y == 0 && run.x == 0)
            for (int32_t i = 0; i < run.count; i++) totals[i] = pixel[i];
        else
            NPU_FOLD(p->function, totals, pixel, pixel, 0, run.count)
        if (run.y + 1 < p->input.height || run.x + 1 < p->input.width) continue;
        for (int32_t i = 0; i < run.count; i++) pixel[i] = (float)(totals[i] / divisor);
        npu_finish_reals(call->out, &p->output, &p->bounds, pixel, npu_run_at(run, 0, 0));
    }
}
