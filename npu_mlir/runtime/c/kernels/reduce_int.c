#include "kernels/reduce.h"

NPU_KERNEL void npu_reduce_int(const npu_reduce *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t totals[NPU_RUN];
        int32_t pixel[NPU_RUN], results[NPU_RUN], count = 0;
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run); count++) {
            npu_load_ints(pixel, &p->input, call->in[0], npu_run_at(run, tap.y, tap.x));
            if (count == 0)
                for (int32_t i = 0; i < run.count; i++) totals[i] = pixel[i], results[i] = 0;
            else
                NPU_FOLD(p->function, totals, results, pixel, count, run.count)
        }
        if (count == 0) continue;
        for (int32_t i = 0; p->function < NPU_ARGMAX && i < run.count; i++)
            results[i] = npu_reduced(p, totals[i], count);
        npu_finish_ints(call->out, &p->output, &p->bounds, results, run);
    }
}
