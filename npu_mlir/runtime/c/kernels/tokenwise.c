/* A rounded token is computed twice, for its peak and for its steps, to need no room for it. */
#include "kernels/tokens.h"
#include "kernels/unary.h"

typedef struct {
    const npu_f32 *values, *gate;
    double mean;
    float gain;
} npu_token;

NPU_INLINE npu_token npu_token_at(const npu_token_line *p, const npu_call *call, int32_t y) {
    const int32_t depth = p->input.channels;
    npu_token t = {&NPU_AT(const npu_f32, call->in[NPU_TOKENS], p->input, y, 0, 0), NULL, 0, 1};
    double squares = 0;
    if (call->in[NPU_GATE]) t.gate = &NPU_AT(const npu_f32, call->in[NPU_GATE], p->gate, y, 0, 0);
    if (p->function != NPU_LAYER_NORM && p->function != NPU_RMS_NORM) return t;
    for (int32_t i = 0; p->function == NPU_LAYER_NORM && i < depth; i++) t.mean += t.values[i];
    t.mean /= depth;
    for (int32_t i = 0; i < depth; i++) squares += (t.values[i] - t.mean) * (t.values[i] - t.mean);
    t.gain = 1 / npu_sqrt((float)(squares / depth) + p->epsilon);
    return t;
}

/* Gives the results from channel `at` on, and returns how many. */
NPU_INLINE int32_t npu_token_part(float *to, const npu_token_line *p, const npu_call *call,
                                  const npu_token *t, int32_t at) {
    const npu_f32 *gains = (const npu_f32 *)call->in[NPU_GAINS] + at;
    const npu_f32 *offsets = (const npu_f32 *)call->in[NPU_OFFSETS] + at;
    const int32_t count = npu_min(p->input.channels - at, NPU_LARGEST_BLOCK);
    switch (p->function) {
    case NPU_BY_GELU: npu_apply(to, t->values + at, count, NPU_GELU, 0); break;
    case NPU_BY_GELU_TANH: npu_apply(to, t->values + at, count, NPU_GELU_TANH, 0); break;
    case NPU_BY_SWISH: npu_apply(to, t->values + at, count, NPU_SWISH, 0); break;
    default:
        for (int32_t i = 0; i < count; i++) to[i] = (float)(t->values[at + i] - t->mean) * t->gain;
    }
    for (int32_t i = 0; t->gate && i < count; i++) to[i] *= t->gate[at + i];
    for (int32_t i = 0; i < count; i++) to[i] = to[i] * gains[i] + offsets[i];
    npu_mix_blocks(to, count, p->block);
    return count;
}

NPU_INLINE void npu_round_token(int8_t *to, const npu_token_line *p, const npu_call *call,
                                const npu_token *t) {
    float values[NPU_LARGEST_BLOCK], peak = p->least_peak;
    for (int32_t at = 0, count; at < p->input.channels; at += count) {
        count = npu_token_part(values, p, call, t, at);
        for (int32_t i = 0; i < count; i++)
            if (peak == peak && !(npu_abs(values[i]) <= peak)) peak = npu_abs(values[i]);
    }
    const float steps = 1 / (peak * p->scale);
    for (int32_t at = 0, count; at < p->input.channels; at += count) {
        count = npu_token_part(values, p, call, t, at);
        for (int32_t i = 0; i < count; i++)
            to[at + i] = (int8_t)npu_clamp(npu_round(values[i] * steps) + p->output.zero_point,
                                           INT8_MIN, INT8_MAX);
    }
    npu_copy_bytes(to + p->input.channels, &peak, NPU_PEAK_BYTES);
}

NPU_KERNEL void npu_tokenwise(const npu_token_line *p, const npu_call *call) {
    for (int32_t y = call->rows.begin; y < call->rows.end; y++) {
        const npu_token t = npu_token_at(p, call, y);
        float values[NPU_LARGEST_BLOCK];
        if (p->output.type == NPU_I8) {
            npu_round_token(&NPU_AT(int8_t, call->out, p->output, y, 0, 0), p, call, &t);
            continue;
        }
        for (npu_run run = {y, 0, 0, 0}; run.channel < p->input.channels;
             run.channel += run.count) {
            run.count = npu_token_part(values, p, call, &t, run.channel);
            npu_store_reals(call->out, &p->output, values, run);
        }
    }
}
