/* Any function of int16 values, as straight lines between the entries of an int16 table.
 * Entries lie 2^function apart, and have 8 more bits than an int8 output. */
#include "kernels/map.h"

NPU_KERNEL void npu_interpolate(const npu_map *p, const npu_call *call) {
    const npu_i16 *table = (const npu_i16 *)call->in[1];
    const int32_t gap = p->function, bits = gap + (p->output.type == NPU_I16 ? 0 : 8);
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int32_t values[NPU_RUN];
        npu_load_ints(values, &p->input, call->in[0], run);
        for (int32_t i = 0; i < run.count; i++) {
            const int32_t index = (values[i] + 32768) >> gap, part = values[i] & ((1 << gap) - 1);
            const int32_t line =
                table[index] * (1 << gap) + (table[index + 1] - table[index]) * part;
            values[i] = (line + (1 << bits >> 1)) >> bits;
        }
        npu_store_ints(call->out, &p->output, values, run);
    }
}
