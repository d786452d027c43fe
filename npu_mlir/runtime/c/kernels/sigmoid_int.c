/* TFLite Micro's sigmoid (function 0) or tanh (1) of int16 values, in Q15. Both are odd about
 * their centre and tanh(x) = 2 * sigmoid(2x) - 1, so one table of 256 knots serves. */
#include "kernels/map.h"

NPU_KERNEL void npu_sigmoid_int(const npu_map *p, const npu_call *call) {
    const npu_i16 *knots = (const npu_i16 *)call->in[1];
    const int32_t is_tanh = p->function, gap = is_tanh ? 8 : 9, shift = p->factor.shift;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int32_t values[NPU_RUN];
        npu_load_ints(values, &p->input, call->in[0], run);
        for (int32_t i = 0; i < run.count; i++) {
            const int32_t position =
                (values[i] * p->factor.multiplier + (1 << shift >> 1)) >> shift;
            const int32_t distance = position < 0 ? -position : position;
            const int32_t index = distance >> gap, part = distance & ((1 << gap) - 1);
            int32_t line = (is_tanh ? 32767 : 32766) << gap;
            if (0 <= index && index < 255)
                line = (knots[index] << gap) + (knots[index + 1] - knots[index]) * part;
            line = (int32_t)npu_shift_right(position < 0 ? -line : line, is_tanh ? 8 : 10);
            values[i] = is_tanh ? line : line + (1 << 14);
        }
        npu_store_ints(call->out, &p->output, values, run);
    }
}
