/* Integers to integers. With no multiplier, only the zero point and the bounds change. */
#include "kernels/map.h"

/* Whether it only takes uint8 to int8 or back, as at a model's ends, in contiguous bytes. */
NPU_INLINE int npu_flips_signs(const npu_map *p) {
    const npu_tensor *from = &p->input, *to = &p->output;
    const int32_t shift = to->type == NPU_I8 ? -128 : 128, low = npu_min(shift, 0);
    return from->type == (to->type == NPU_I8 ? NPU_U8 : NPU_I8) && to->type <= NPU_U8 &&
           to->zero_point == from->zero_point + shift && !p->factor.multiplier &&
           p->bounds.low <= low && p->bounds.high >= low + 255 && from->channel_stride == 1 &&
           to->channel_stride == 1;
}

NPU_KERNEL void npu_requantize(const npu_map *p, const npu_call *call) {
    const npu_factor factor = p->factor;
    const int flips = npu_flips_signs(p);
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        if (flips) {
            const uint8_t *from =
                (const uint8_t *)call->in[0] + npu_index(&p->input, run.y, run.x, run.channel);
            uint8_t *to = (uint8_t *)call->out + npu_index(&p->output, run.y, run.x, run.channel);
            run.count = call->channels.end - run.channel;
            for (int32_t i = 0; i < run.count; i++) to[i] = from[i] ^ 0x80;
            continue;
        }
        int32_t steps[NPU_RUN];
        npu_load_ints(steps, &p->input, call->in[0], run);
        for (int32_t i = 0; factor.multiplier && i < run.count; i++)
            steps[i] = npu_rescale(steps[i], factor);
        npu_finish_ints(call->out, &p->output, &p->bounds, steps, run);
    }
}
