/* Maxima and minima. The portable kernel keeps its totals in doubles, which few cores have. */
#include "kernels/reduce.h"
#include "mcu/elements.h"

NPU_TEMPLATE void npu_mcu_reduce_real(const npu_reduce *p, const npu_call *call, int32_t traits) {
    const int32_t is_largest = p->function == NPU_LARGEST;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float best[NPU_RUN];
        int is_first = 1;
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run); is_first = 0) {
            const npu_f32 *const x =
                (const npu_f32 *)call->in[0] + npu_index(&p->input, tap.y, tap.x, run.channel);
            for (int32_t i = 0; i < run.count; i++)
                if (is_first || (is_largest ? x[i] > best[i] : x[i] < best[i])) best[i] = x[i];
        }
        npu_f32 *const out =
            (npu_f32 *)call->out + npu_index(&p->output, run.y, run.x, run.channel);
        for (int32_t i = 0; !is_first && i < run.count; i++)
            out[i] = traits & NPU_FULL_RANGE ? best[i] : npu_clamp_real(best[i], &p->bounds);
    }
}
