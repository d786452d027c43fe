/* The epilogue of an integer layer: bias, rescale, residual add, bounds and store, in one pass over
 * a tile's sums. The bias holds the input's zero point, and the tables end with a whole vector. */
#ifndef NPU_FINISH_H
#define NPU_FINISH_H

#include "mcu/bounds.h"
#include "mcu/finish_real.h"

typedef union {
    npu_i32 ints[NPU_PIXELS * NPU_CHANNELS];
    npu_f32 reals[NPU_PIXELS * NPU_CHANNELS];
} npu_sums;

/* Copies, since a store of bytes would make the compiler read each field again. */
typedef struct {
    int8_t *out;
    const int8_t *other, *shifts;
    const npu_i32 *sums, *bias, *multipliers;
    int32_t out_stride, other_stride;
    npu_range range;
    npu_residual residual;
} npu_epilogue;

NPU_TEMPLATE npu_ints npu_with_residual(npu_ints steps, npu_ints other, const npu_residual *r) {
    const npu_alignment *const a = &r->alignment;
    const npu_range own = {r->zero_point, r->low, r->high};
    steps = npu_vsub(npu_vbound(steps, own), npu_vsplat(own.zero));
    other = npu_vsub(other, npu_vsplat(r->tensor.zero_point));
    return npu_vrescale_by(npu_vadd(npu_vrescale_by(npu_vshl(steps, a->left_shift), a->lhs),
                                    npu_vrescale_by(npu_vshl(other, a->left_shift), a->rhs)),
                           a->output);
}

/* `n` channels from `c` on. The pixels share the loads of their tables. */
NPU_TEMPLATE void npu_finish_vectors(const npu_epilogue *e, int32_t pixels, int32_t c, int32_t n,
                                     int32_t traits) {
    const int is_scaled = traits & (NPU_REAL_FACTORS | NPU_LONG_SUMS),
              adds = traits & NPU_ADDS_RESIDUAL;
    const int32_t size = npu_size(traits, NPU_WIDE_OUTPUT),
                  other_size = npu_size(traits, NPU_WIDE_OTHER);
    npu_ints bias = npu_vsplat(0), multiplier = bias, shift = bias;
    if (!is_scaled) {
        bias = npu_vload(e->bias + c, 4, NPU_LANES), shift = npu_vload(e->shifts + c, 1, NPU_LANES);
        multiplier = npu_vload(e->multipliers + c, 4, NPU_LANES);
    }
    NPU_UNROLL(4)
    for (int32_t i = 0; i < pixels; i++) {
        npu_ints x = npu_vload(e->sums + i * NPU_CHANNELS + c, 4, NPU_LANES);
        if (!is_scaled)
            x = npu_vrescale(npu_vadd(x, bias), multiplier, shift, adds ? 0 : e->range.zero,
                             traits);
        if (adds)
            x = npu_with_residual(
                x, npu_vload(e->other + (i * e->other_stride + c) * other_size, other_size, n),
                &e->residual);
        x = adds || is_scaled ? npu_vbound(x, e->range)
                              : npu_vclamp(x, e->range.low, e->range.high);
        npu_vstore(e->out + (i * e->out_stride + c) * size, size, x, n);
    }
}

NPU_TEMPLATE void npu_add_row(npu_i32 *sums, const npu_i32 *more, int32_t count) {
    for (int32_t c = 0; c < count; c += NPU_LANES) {
        const npu_ints sum = npu_vload(sums + c, 4, NPU_LANES);
        npu_vstore(sums + c, 4, npu_vadd(sum, npu_vload(more + c, 4, NPU_LANES)), NPU_LANES);
    }
}

NPU_OUTLINED void npu_add_long_sums(int64_t *totals, const npu_i32 *part, int32_t pixels,
                                    int32_t channels, int is_first) {
    for (; pixels > 0; pixels--, totals += NPU_CHANNELS, part += NPU_CHANNELS)
        for (int32_t c = 0; c < channels; c++) totals[c] = (is_first ? 0 : totals[c]) + part[c];
}

/* Sums that need 64 bits are scaled one by one. */
NPU_TEMPLATE void npu_scale_long_sums(const npu_call *call, int32_t pixels, npu_sums *sums,
                                      const int64_t *totals, int32_t channel, int32_t count,
                                      int32_t traits) {
    for (int32_t c = 0; c < count; c++, channel++)
        for (int32_t i = c; i < pixels * NPU_CHANNELS; i += NPU_CHANNELS) {
            const int64_t sum = totals[i] + ((const npu_i64 *)call->in[NPU_BIAS])[channel];
            if (NPU_WITH_FLOATS && traits & NPU_REAL_FACTORS) {
                const float x = (float)sum * ((const npu_f32 *)call->in[NPU_MULTIPLIERS])[channel];
                if (traits & NPU_REAL_OUTPUT) sums->reals[i] = x;
                if (!(traits & NPU_REAL_OUTPUT)) sums->ints[i] = npu_round(x);
                continue;
            }
            const npu_factor factor = {((const npu_i32 *)call->in[NPU_MULTIPLIERS])[channel],
                                       ((const int8_t *)call->in[NPU_SHIFTS])[channel]};
            sums->ints[i] = traits & NPU_WIDE_INPUT
                                ? npu_clamp(npu_rescale_wide(sum, factor), INT32_MIN, INT32_MAX)
                                : npu_rescale((int32_t)sum, factor);
        }
}

NPU_TEMPLATE void npu_scale_by_reals(const npu_call *call, int32_t pixels, npu_sums *sums,
                                     int32_t channel, int32_t count, int32_t traits) {
    const npu_i32 *const bias = (const npu_i32 *)call->in[NPU_BIAS] + channel;
    const npu_f32 *const factors = (const npu_f32 *)call->in[NPU_MULTIPLIERS] + channel;
    for (int32_t i = 0; i < pixels; i++) npu_add_row(sums->ints + i * NPU_CHANNELS, bias, count);
    for (int32_t c = 0; c < count; c += NPU_REAL_LANES)
        for (int32_t i = c; i < pixels * NPU_CHANNELS; i += NPU_CHANNELS) {
            const npu_reals x =
                npu_fmul(npu_fconvert(sums->ints + i), npu_fload(factors + c, NPU_REAL_LANES));
            if (traits & NPU_REAL_OUTPUT) npu_fstore(sums->reals + i, x, NPU_REAL_LANES);
            if (!(traits & NPU_REAL_OUTPUT)) npu_fround(sums->ints + i, x);
        }
}

/* Of `count` channels from `channel` on. Long sums have been scaled already. */
NPU_TEMPLATE void npu_finish_tile(const npu_product *p, const npu_call *call, npu_position at,
                                  int32_t pixels, npu_sums *sums, int32_t channel, int32_t count,
                                  int32_t traits) {
    if (NPU_WITH_FLOATS && traits & NPU_REAL_FACTORS && !(traits & NPU_LONG_SUMS))
        npu_scale_by_reals(call, pixels, sums, channel, count, traits);
    if (NPU_WITH_FLOATS && traits & NPU_REAL_OUTPUT) {
        npu_finish_real_tile(p, call, at, pixels, sums->reals, channel, count, traits);
        return;
    }
    const ptrdiff_t place = npu_index(&p->output, at.y, at.x, 0) + channel;
    const ptrdiff_t other = npu_index(&p->residual.tensor, at.y, at.x, 0) + channel;
    const npu_epilogue e = {
        (int8_t *)call->out + place * npu_size(traits, NPU_WIDE_OUTPUT),
        traits & NPU_ADDS_RESIDUAL
            ? (const int8_t *)call->in[NPU_RESIDUAL] + other * npu_size(traits, NPU_WIDE_OTHER)
            : NULL,
        traits & NPU_REAL_FACTORS ? NULL : (const int8_t *)call->in[NPU_SHIFTS] + channel,
        sums->ints,
        (const npu_i32 *)call->in[NPU_BIAS] + channel,
        (const npu_i32 *)call->in[NPU_MULTIPLIERS] + channel,
        npu_tile_stride(&p->output),
        npu_tile_stride(&p->residual.tensor),
        npu_range_of(&p->output, &p->bounds, traits),
        p->residual};
    if (pixels == 1)
        NPU_EACH_VECTOR(c, n, NPU_LANES, count, npu_finish_vectors(&e, 1, c, n, traits));
    else
        NPU_EACH_VECTOR(c, n, NPU_LANES, count, npu_finish_vectors(&e, NPU_PIXELS, c, n, traits));
}

/* The same for sums of one segment, which fit 32 bits whatever their bias and their factors. */
NPU_TEMPLATE void npu_finish_short_sums(const npu_product *p, const npu_call *call, npu_position at,
                                        int32_t pixels, npu_sums *sums, int32_t channel,
                                        int32_t count, int32_t traits) {
    if (traits & NPU_LONG_SUMS) {
        int64_t totals[NPU_PIXELS * NPU_CHANNELS];
        npu_add_long_sums(totals, sums->ints, pixels, count, 1);
        npu_scale_long_sums(call, pixels, sums, totals, channel, count, traits);
    }
    npu_finish_tile(p, call, at, pixels, sums, channel, count, traits);
}

#endif
