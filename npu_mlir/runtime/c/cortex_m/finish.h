/* What follows the sums on a Cortex-M. The bias holds the input's zero point already. An
 * instruction set's npu_m_rescale_many and npu_m_add_many take the channels that they can. */
#ifndef NPU_M_FINISH_H
#define NPU_M_FINISH_H

#include "cortex_m/channels.h"

#define NPU_M_OUTLINED static __attribute__((noinline, unused)) NPU_IEEE

typedef void npu_m_finisher(const npu_product *, const npu_call *, const int32_t *sums,
                            const npu_run *);

/* npu_rescale, with no 64-bit shift. */
NPU_INLINE int32_t npu_m_rescale_one(int32_t x, int32_t multiplier, int32_t shift) {
    if (__builtin_expect(shift >= 0, 0)) {
        if (shift) x = npu_clamp(x * ((int64_t)1 << shift), INT32_MIN, INT32_MAX);
        return npu_high_product(x, multiplier);
    }
    x = npu_high_product(x, multiplier);
    return (((x + (x >> 31)) >> ~shift) + 1) >> 1;
}

NPU_INLINE int32_t npu_m_rescale_by(int32_t x, npu_factor factor) {
    return npu_m_rescale_one(x, factor.multiplier, factor.shift);
}

NPU_INLINE npu_m_channels npu_m_channels_of(const npu_product *p, const npu_call *call,
                                            const int32_t *sums, const npu_run *run) {
    const npu_m_channels c = {
        (int8_t *)call->out + npu_index(&p->output, run->y, run->x, 0) + run->channel,
        sums,
        (const int32_t *)call->in[NPU_BIAS] + run->channel,
        (const int32_t *)call->in[NPU_MULTIPLIERS] + run->channel,
        (const int8_t *)call->in[NPU_SHIFTS] + run->channel,
        sums + run->count,
    };
    return c;
}

NPU_INLINE int32_t npu_m_next_product(npu_m_channels *c) {
    return npu_m_rescale_one(*c->sums++ + *c->bias++, *c->multipliers++, *c->shifts++);
}

NPU_INLINE int8_t npu_m_bounded(int32_t steps, int32_t zero, int32_t low, int32_t high) {
    return (int8_t)(npu_min(npu_max(steps, low - zero), high - zero) + zero);
}

NPU_M_OUTLINED void npu_m_finish_bytes(const npu_product *p, const npu_call *call,
                                       const int32_t *sums, const npu_run *run) {
    npu_m_channels c = npu_m_channels_of(p, call, sums, run);
    const int32_t zero = p->output.zero_point, low = p->bounds.low, high = p->bounds.high;
    npu_m_rescale_many(&c, p);
    while (c.sums < c.end) *c.out++ = npu_m_bounded(npu_m_next_product(&c), zero, low, high);
}

NPU_M_OUTLINED void npu_m_finish_added(const npu_product *p, const npu_call *call,
                                       const int32_t *sums, const npu_run *run) {
    const npu_residual r = p->residual;
    const npu_alignment *a = &r.alignment;
    const int8_t *other =
        (const int8_t *)call->in[NPU_RESIDUAL] + npu_index(&r.tensor, run->y, run->x, run->channel);
    npu_m_channels c = npu_m_channels_of(p, call, sums, run);
    npu_m_add_many(&c, &other, p);
    while (c.sums < c.end) {
        const int32_t product = npu_m_next_product(&c), unit = 1 << a->left_shift;
        const int32_t own = npu_min(npu_max(product, r.low - r.zero_point), r.high - r.zero_point);
        const int32_t sum = npu_m_rescale_by(own * unit, a->lhs) +
                            npu_m_rescale_by((*other++ - r.tensor.zero_point) * unit, a->rhs);
        *c.out++ = npu_m_bounded(npu_m_rescale_by(sum, a->output), p->output.zero_point,
                                 p->bounds.low, p->bounds.high);
    }
}

NPU_M_OUTLINED void npu_m_finish_generally(const npu_product *p, const npu_call *call,
                                           const int32_t *sums, const npu_run *run) {
    int64_t wide[NPU_RUN];
    for (int32_t i = 0; i < run->count; i++) wide[i] = sums[i];
    npu_finish_sums(p, call, wide, *run);
}

NPU_INLINE npu_m_finisher *npu_m_finisher_of(const npu_product *p, const npu_call *call) {
    if (p->output.type != NPU_I8 || p->rounding != NPU_ROUND_DOUBLE) return npu_m_finish_generally;
    if (!call->in[NPU_RESIDUAL]) return npu_m_finish_bytes;
    return p->residual.tensor.type == NPU_I8 ? npu_m_finish_added : npu_m_finish_generally;
}

#endif
