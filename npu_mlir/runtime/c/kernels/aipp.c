/* Makes a normalized image of a camera's frame, or of a region of it that is given at run time. */
#include "kernels/image.h"

NPU_INLINE void npu_read_region(int32_t *pixel, const npu_image *p, const npu_call *call,
                                npu_run run) {
    const npu_i32 *region = (const npu_i32 *)call->in[NPU_REGION];
    const npu_neighbours y =
        npu_neighbours_of(run.y, p->output.height, region[1], region[3], p->input.height);
    const npu_neighbours x =
        npu_neighbours_of(run.x, p->output.width, region[0], region[2], p->input.width);
    for (int32_t c = 0; c < NPU_PIXEL; c++) pixel[c] = 1 << 15;
    for (int below = 0; below < 2; below++)
        for (int right = 0; right < 2; right++) {
            const int32_t weight =
                (below ? y.weight : 256 - y.weight) * (right ? x.weight : 256 - x.weight);
            int32_t corner[NPU_PIXEL];
            npu_read_pixel(corner, &p->camera, &p->input, call, below ? y.after : y.before,
                           right ? x.after : x.before);
            for (int32_t c = 0; c < NPU_PIXEL; c++) pixel[c] += weight * corner[c];
        }
    for (int32_t c = 0; c < NPU_PIXEL; c++) pixel[c] >>= 16;
}

/* Returns 0 for a position in the margins. */
NPU_INLINE int npu_find_pixel(int32_t *pixel, const npu_image *p, const npu_call *call,
                              npu_run run) {
    const int32_t y = npu_tap(&p->window.rows, run.y, 0), x = npu_tap(&p->window.columns, run.x, 0);
    if (call->in[NPU_REGION])
        npu_read_region(pixel, p, call, run);
    else if (npu_is_in_frame(&p->input, y, x))
        npu_read_pixel(pixel, &p->camera, &p->input, call, y, x);
    else
        return 0;
    npu_convert_colours(pixel, &p->camera);
    return 1;
}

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
