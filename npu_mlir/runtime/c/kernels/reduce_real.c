#include "kernels/reduce.h"

NPU_KERNEL void npu_reduce_real(const npu_reduce *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        double totals[NPU_RUN]; /* a float would lose the later terms of a large image's mean */
        float pixel[NPU_RUN];
        int32_t winners[NPU_RUN], count = 0;
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run); count++) {
            npu_load_reals(pixel, &p->input, call->in[0], npu_run_at(run, tap.y, tap.x));
            if (count == 0)
                for (int32_t i = 0; i < run.count; i++) totals[i] = pixel[i], winners[i] = 0;
            else
                NPU_FOLD(p->function, totals, winners, pixel, count, run.count)
        }
        if (count == 0) continue;
        if (p->function >= NPU_ARGMAX) {
            npu_store_ints(call->out, &p->output, winners, run);
            continue;
        }
        for (int32_t i = 0; i < run.count; i++)
            pixel[i] = (float)(p->function == NPU_MEAN ? totals[i] / count : totals[i]);
        npu_finish_reals(call->out, &p->output, &p->bounds, pixel, run);
    }
}
