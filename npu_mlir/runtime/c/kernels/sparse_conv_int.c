/* As conv_int, with 2:4 weights and half the multiplications. */
#include "kernels/sparse.h"

NPU_INLINE int64_t npu_sparse_dot_int(const npu_product *p, const npu_call *call, ptrdiff_t at,
                                      npu_sparse_tap tap) {
    const int8_t *values = (const int8_t *)call->in[NPU_WEIGHTS] + tap.values;
    const int32_t zero = p->input.zero_point, weight_zero = p->weight_zero_point;
    int64_t sum = 0;
    for (int32_t group = 0; group < tap.groups; group++, values += 2) {
        const npu_positions k = npu_positions_of(&tap, group);
        const int32_t first = values[0] - weight_zero, second = values[1] - weight_zero;
        if (p->input.type == NPU_I16) {
            const npu_i16 *pixel = (const npu_i16 *)call->in[NPU_INPUT] + at;
            sum += pixel[k.first] * first + pixel[k.second] * second;
        } else {
            const int8_t *pixel = (const int8_t *)call->in[NPU_INPUT] + at;
            sum += (pixel[k.first] - zero) * first + (pixel[k.second] - zero) * second;
        }
    }
    return sum;
}

NPU_KERNEL void npu_sparse_conv_int(const npu_product *p, const npu_call *call) {
    const int32_t depth = p->input.channels / p->groups, outputs = p->output.channels / p->groups;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t sums[NPU_RUN];
        for (int32_t i = 0; i < run.count; i++) sums[i] = 0;
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run);) {
            const ptrdiff_t pixel = npu_index(&p->input, tap.y, tap.x, 0);
            const int32_t position = tap.row * p->window.columns.size + tap.column;
            for (int32_t i = 0, c = run.channel; i < run.count; i++, c++)
                sums[i] += npu_sparse_dot_int(p, call, pixel + c / outputs * depth,
                                              npu_sparse_tap_of(p, call, c, position));
        }
        npu_finish_sums(p, call, sums, run);
    }
}
