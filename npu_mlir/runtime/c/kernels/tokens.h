/* What a transformer does to each token between two products. A token is a row of one pixel. */
#ifndef NPU_TOKENS_H
#define NPU_TOKENS_H

#include "kernels/rotation.h"

/* Numbered as in dialects/npu/tokens.py. */
enum { NPU_AS_GIVEN, NPU_LAYER_NORM, NPU_RMS_NORM, NPU_BY_GELU, NPU_BY_GELU_TANH, NPU_BY_SWISH };
enum { NPU_TOKENS, NPU_GATE, NPU_GAINS, NPU_OFFSETS };

/* A rounded token ends with the bytes of its float peak. The tables are filled up with zeros. */
enum { NPU_PEAK_BYTES = 4, NPU_TABLE_GRAIN = 16, NPU_LONGEST_TOKEN = 16384 };

/* The function, times the gate and the gains, plus the offsets; then a Hadamard transform. An int8
 * output has steps of `scale` times the token's peak. Channels are contiguous in every operand. */
typedef struct {
    npu_tensor input, gate, output;
    int32_t function, block;
    float epsilon, least_peak, scale;
} npu_token_line;

NPU_INLINE float npu_peak_of(const int8_t *token, int32_t depth) {
    float peak;
    npu_copy_bytes(&peak, token + depth, NPU_PEAK_BYTES);
    return peak;
}

#ifdef NPU_CHECKS
static int check_npu_token_line(const site *s, const npu_token_line *p) {
    const shape used = {p->output.height, 1, p->input.channels};
    const int rounds = p->output.type == NPU_I8;
    if (!within(used.channels, 1, NPU_LONGEST_TOKEN) || !is_block(p->block, used.channels))
        return 0;
    if (is_given(s, NPU_GATE) &&
        !(takes(s, NPU_GATE, &p->gate, NPU_F32, used) && is_contiguous(&p->gate)))
        return 0;
    const int32_t entries = used.channels + -used.channels % (uint32_t)NPU_TABLE_GRAIN;
    return gives(s, &p->output, rounds ? NPU_I8 : NPU_F32) && is_contiguous(&p->output) &&
           p->output.channels == used.channels + rounds * NPU_PEAK_BYTES &&
           takes(s, NPU_TOKENS, &p->input, NPU_F32, used) && is_contiguous(&p->input) &&
           has_table(s, NPU_GAINS, entries, 4) && has_table(s, NPU_OFFSETS, entries, 4);
}
#endif

#endif
