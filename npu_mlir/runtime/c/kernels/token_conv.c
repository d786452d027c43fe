#include "kernels/int4.h"
#include "kernels/sparse.h"
#include "kernels/token_product.h"

NPU_INLINE int32_t npu_token_dot(const npu_product *p, const npu_call *call, int32_t storage,
                                 const int8_t *x, int32_t channel) {
    const int8_t *weights = (const int8_t *)call->in[NPU_WEIGHTS];
    const int32_t depth = p->input.channels, zero = p->input.zero_point;
    int32_t sum = 0;
    if (storage == NPU_INT4_STORAGE) {
        const npu_int4_tap tap = npu_int4_tap_of(call, channel, depth);
        for (int32_t k = 0; k < depth; k++)
            sum += (x[k] - zero) * npu_int4_code(tap, k) * npu_int4_factor(tap, k);
    } else if (storage == NPU_SPARSE_STORAGE) {
        const npu_sparse_tap tap = npu_sparse_tap_of(p, call, channel, 0);
        weights += tap.values;
        for (int32_t group = 0; group < tap.groups; group++, weights += 2) {
            const npu_positions k = npu_positions_of(&tap, group);
            sum += (x[k.first] - zero) * weights[0] + (x[k.second] - zero) * weights[1];
        }
    } else {
        weights += (ptrdiff_t)channel * depth;
        for (int32_t k = 0; k < depth; k++) sum += (int16_t)(x[k] - zero) * (int16_t)weights[k];
    }
    return sum;
}

NPU_KERNEL void npu_token_conv(const npu_token_product *given, const npu_call *call) {
    const npu_product p = npu_product_of_steps(given);
    const npu_i32 *bias = (const npu_i32 *)call->in[NPU_BIAS];
    const npu_f32 *scales = (const npu_f32 *)call->in[NPU_MULTIPLIERS];
    const npu_f32 *offsets = (const npu_f32 *)call->in[NPU_TOKEN_OFFSETS];
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p.output);) {
        const int8_t *x = &NPU_AT(const int8_t, call->in[NPU_INPUT], p.input, run.y, 0, 0);
        const float peak = npu_peak_of(x, p.input.channels);
        float reals[NPU_RUN];
        int32_t steps[NPU_RUN];
        for (int32_t i = 0, c = run.channel; i < run.count; i++, c++) {
            const int32_t sum =
                npu_token_dot(&p, call, given->storage, x, c) + (bias ? bias[c] : 0);
            reals[i] = (float)sum * scales[c] * peak + offsets[c];
        }
        if (p.output.type == NPU_F32) {
            npu_finish_real_sums(&p, call, reals, run);
            continue;
        }
        for (int32_t i = 0; i < run.count; i++) steps[i] = npu_round(reals[i]);
        npu_finish_ints(call->out, &p.output, &p.bounds, steps, run);
    }
}
