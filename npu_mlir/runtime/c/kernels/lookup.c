/* Any function of int8 values, as a table of 256 results. The input's zero point is -128. */
#include "kernels/map.h"

NPU_KERNEL void npu_lookup(const npu_map *p, const npu_call *call) {
    const int8_t *narrow = (const int8_t *)call->in[1];
    const npu_i16 *wide = (const npu_i16 *)call->in[1];
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int32_t values[NPU_RUN];
        npu_load_ints(values, &p->input, call->in[0], run);
        if (p->output.type == NPU_I16)
            for (int32_t i = 0; i < run.count; i++) values[i] = wide[values[i]];
        else
            for (int32_t i = 0; i < run.count; i++) values[i] = narrow[values[i]];
        npu_store_ints(call->out, &p->output, values, run);
    }
}
