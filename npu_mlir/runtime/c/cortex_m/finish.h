/* What follows the sums on a Cortex-M. The bias holds the input's zero point already. */
#ifndef NPU_M_FINISH_H
#define NPU_M_FINISH_H

#include "kernels/product.h"

/* npu_rescale, with no 64-bit shift. */
NPU_INLINE int32_t npu_m_rescale_one(int32_t x, int32_t multiplier, int32_t shift) {
    const npu_factor factor = {multiplier, shift};
    if (shift >= 0) return npu_rescale(x, factor);
    x = npu_high_product(x, multiplier);
    return (((x + (x >> 31)) >> ~shift) + 1) >> 1;
}

static __attribute__((noinline, unused)) void npu_m_finish_generally(const npu_product *p,
                                                                     const npu_call *call,
                                                                     const int32_t *sums,
                                                                     npu_run run) {
    int64_t wide[NPU_RUN];
    for (int32_t i = 0; i < run.count; i++) wide[i] = sums[i];
    npu_finish_sums(p, call, wide, run);
}

static __attribute__((noinline, unused)) void
npu_m_finish(const npu_product *p, const npu_call *call, const int32_t *sums, npu_run run) {
    if (p->output.type != NPU_I8 || p->rounding != NPU_ROUND_DOUBLE || call->in[NPU_RESIDUAL]) {
        npu_m_finish_generally(p, call, sums, run);
        return;
    }
    const int32_t *bias = (const int32_t *)call->in[NPU_BIAS] + run.channel;
    const int32_t *multipliers = (const int32_t *)call->in[NPU_MULTIPLIERS] + run.channel;
    const int8_t *shifts = (const int8_t *)call->in[NPU_SHIFTS] + run.channel;
    const int32_t zero = p->output.zero_point, low = p->bounds.low, high = p->bounds.high;
    int8_t *out = (int8_t *)call->out + npu_index(&p->output, run.y, run.x, run.channel);
    int32_t i = 0;
#ifdef NPU_M_HAS_RESCALE
    if ((i = run.count & -4)) npu_m_rescale(out, sums, bias, multipliers, shifts, i / 4, p);
#endif
    for (; i < run.count; i++) {
        const int32_t steps = npu_m_rescale_one(sums[i] + bias[i], multipliers[i], shifts[i]);
        out[i] = (int8_t)(npu_min(npu_max(steps, low - zero), high - zero) + zero);
    }
}

#endif
