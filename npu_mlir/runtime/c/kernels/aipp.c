/* Makes a normalized image of a camera's frame, or of a region of it that is given at run time. */
#include "kernels/image.h"

NPU_INLINE int32_t npu_steps_of(float real, const npu_image *p) {
    const int32_t steps = npu_round(real / p->step);
    if (!p->ties_away) return steps;
    const float rest = real / p->step - (float)steps;
    return steps + (real > 0 ? rest == 0.5f : -(rest == -0.5f));
}

NPU_KERNEL void npu_aipp(const npu_image *p, const npu_call *call) {
    const npu_normalization channels[NPU_PIXEL] = {p->c0, p->c1, p->c2, p->c3};
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int32_t pixel[NPU_PIXEL], steps[NPU_RUN];
        float reals[NPU_RUN];
        const int is_inside = npu_find_pixel(pixel, p, call, run);
        for (int32_t i = 0, c = run.channel; i < run.count; i++, c++)
            reals[i] = is_inside ? ((float)pixel[c] - channels[c].mean) * channels[c].scale
                                 : channels[c].fill;
        if (p->output.type == NPU_F32 || p->output.type == NPU_F16) {
            npu_finish_reals(call->out, &p->output, &p->bounds, reals, run);
            continue;
        }
        for (int32_t i = 0; i < run.count; i++) steps[i] = npu_steps_of(reals[i], p);
        npu_finish_ints(call->out, &p->output, &p->bounds, steps, run);
    }
}
