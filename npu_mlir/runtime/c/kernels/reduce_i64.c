#include "kernels/i64.h"
#include "kernels/reduce.h"

NPU_INLINE int64_t npu_fold_i64(int32_t function, int64_t total, int64_t x) {
    switch (function) {
    case NPU_SUM:
    case NPU_MEAN: return npu_plus(total, x);
    case NPU_PROD: return npu_times(total, x);
    case NPU_LARGEST:
    case NPU_ARGMAX: return x > total ? x : total;
    default: return x < total ? x : total;
    }
}

NPU_KERNEL void npu_reduce_i64(const npu_reduce *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t totals[NPU_RUN], pixel[NPU_RUN], winners[NPU_RUN], count = 0;
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run); count++) {
            npu_load_i64(pixel, &p->input, call->in[0], npu_run_at(run, tap.y, tap.x));
            for (int32_t i = 0; i < run.count; i++) {
                const int64_t total =
                    count ? npu_fold_i64(p->function, totals[i], pixel[i]) : pixel[i];
                if (!count || total != totals[i]) winners[i] = count;
                totals[i] = total;
            }
        }
        if (count == 0) continue;
        for (int32_t i = 0; p->function == NPU_MEAN && i < run.count; i++) totals[i] /= count;
        npu_store_i64(call->out, &p->output, p->function >= NPU_ARGMAX ? winners : totals, run);
    }
}
