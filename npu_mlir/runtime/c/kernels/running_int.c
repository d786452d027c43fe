/* A global pool that is called on its input's rows in order, with int64 totals in the scratch. */
#include "kernels/reduce.h"

NPU_KERNEL void npu_running_int(const npu_reduce *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->input);) {
        npu_i64 *totals = (npu_i64 *)call->scratch + run.channel;
        int32_t pixel[NPU_RUN];
        npu_load_ints(pixel, &p->input, call->in[0], run);
        if (run.y == 0 && run.x == 0)
            for (int32_t i = 0; i < run.count; i++) totals[i] = pixel[i];
        else
            NPU_FOLD(p->function, totals, pixel, pixel, 0, run.count)
        if (run.y + 1 < p->input.height || run.x + 1 < p->input.width) continue;
        for (int32_t i = 0; i < run.count; i++)
            pixel[i] = npu_reduced(p, totals[i], p->input.height * p->input.width);
        npu_finish_ints(call->out, &p->output, &p->bounds, pixel, npu_run_at(run, 0, 0));
    }
}
