/* Chooses the layers for matvec.h, and packs their weights. */
#ifndef NPU_VECTOR_PACK_MATVEC_H
#define NPU_VECTOR_PACK_MATVEC_H

#include "vector/matvec_form.h"
#include "vector/pack.h"

/* Fewer bytes than this likely stay in the cache, where a tile of dot products is quicker. */
enum { NPU_SMALL_LAYER = 96 << 10 };

NPU_INLINE int32_t npu_matvec_form(const npu_weights *w) {
    const int has_table = w->call->in[NPU_WEIGHT_TABLE] != NULL;
    if (w->stored == NPU_AS_FLOATS) return NPU_REAL_STEPS;
    if (w->stored == NPU_AS_INT4) return has_table ? NPU_SCALED_STEPS : NPU_CODE_STEPS;
    return has_table ? NPU_HALVED_STEPS : NPU_BYTE_STEPS;
}

NPU_INLINE int npu_can_scale_all(const npu_product *p, const npu_call *call) {
    for (int32_t c = call->channels.begin; p->rounding != NPU_ROUND_FLOAT && c < call->channels.end;
         c++) {
        const npu_factor factor = {((const npu_i32 *)call->in[NPU_MULTIPLIERS])[c],
                                   ((const int8_t *)call->in[NPU_SHIFTS])[c]};
        if (!npu_can_scale(factor)) return 0;
    }
    return 1;
}

/* Without a dot product of bytes, 2:4 values take their inputs' signs. */
NPU_INLINE int npu_can_negate_all(const npu_product *p, const npu_call *call, int32_t taps) {
    const ptrdiff_t filter = (ptrdiff_t)taps * ((p->input.channels + 3) / 4 * 2);
    const int8_t *values = (const int8_t *)call->in[NPU_WEIGHTS];
    int can = 1;
    for (ptrdiff_t i = call->channels.begin * filter; i < call->channels.end * filter; i++)
        can &= values[i] != INT8_MIN;
    return can;
}

/* With more pixels, the tiles of a convolution make up for reading more bytes. */
NPU_INLINE int npu_suits_matvec(const npu_weights *w) {
    const npu_product *p = w->p;
    const npu_call *call = w->call;
    const int is_real = w->stored == NPU_AS_FLOATS && call->in[NPU_WEIGHT_TABLE];
    if (w->depthwise || p->groups != 1 || (w->stored > NPU_AS_BYTES && !is_real)) return 0;
    if (p->input.type != (is_real ? NPU_F32 : NPU_I8) || p->weight_zero_point) return 0;
    if (p->output.type == NPU_F16 || !npu_finishable(p, call)) return 0;
    if (call->in[NPU_RESIDUAL] && p->residual.tensor.type == NPU_F16) return 0;
    const int32_t form = npu_matvec_form(w), taps = p->window.rows.size * p->window.columns.size;
    const int64_t pixels = (int64_t)p->output.height * p->output.width;
    const int64_t filled = (int64_t)npu_steps_of_tap(p) * NPU_STEP_INPUTS;
    if (pixels > (form == NPU_BYTE_STEPS ? 1 : NPU_MATVEC_PIXELS)) return 0;
    if (pixels * taps * npu_steps_of_tap(p) > NPU_MOST_STEPS) return 0;
    if (NPU_HAS_BYTE_DOT && form == NPU_BYTE_STEPS &&
        taps * filled * p->output.channels < NPU_SMALL_LAYER)
        return 0;
    if (taps > 1 && 4 * filled > 5 * (int64_t)p->input.channels) return 0;
    if (NPU_HAS_BYTE_PAIRS && form == NPU_HALVED_STEPS && !npu_can_negate_all(p, call, taps))
        return 0;
    return call->channels.begin < call->channels.end && (is_real || npu_can_scale_all(p, call));
}

/* One channel's place among the steps of its block. The functions that fill it for a tap return
 * the sum of its integers. */
typedef struct {
    uint8_t *steps;
    ptrdiff_t step_bytes, lane, lanes;
} npu_lane;

NPU_INLINE uint8_t *npu_word_of(const npu_lane *l, int32_t step, int32_t word) {
    return l->steps + step * l->step_bytes + 4 * (word * l->lanes + l->lane);
}

NPU_INLINE uint32_t npu_put_bytes(const npu_lane *l, const int8_t *weights, int32_t depth) {
    uint32_t sum = 0;
    for (uint32_t k = 0; k < (uint32_t)depth; k++) {
        npu_word_of(l, k / NPU_STEP_INPUTS, k / 4 % 8)[k % 4] = (uint8_t)weights[k];
        sum += (uint32_t)weights[k];
    }
    return sum;
}

NPU_INLINE uint32_t npu_put_codes(const npu_lane *l, npu_int4_tap tap, int32_t depth) {
    uint32_t sum = 0;
    for (int32_t step = 0, first = 0; first < depth; step++, first += NPU_STEP_INPUTS) {
        int32_t codes = 0;
        for (uint32_t i = 0; i < NPU_STEP_INPUTS; i++) {
            const int32_t k = first + (int32_t)i, code = k < depth ? npu_int4_code(tap, k) : 0;
            npu_word_of(l, step, i / 8)[i % 4] |= (uint8_t)((code + 8) << (i & 4));
            codes += code;
        }
        if (tap.factors)
            l->steps[step * l->step_bytes + 16 * l->lanes + l->lane] = (uint8_t)tap.factors[step];
        sum += (uint32_t)(codes * npu_int4_factor(tap, first));
    }
    return sum;
}

NPU_INLINE uint32_t npu_put_halves(const npu_lane *l, npu_sparse_tap tap, const int8_t *values) {
    uint32_t sum = 0;
    for (int32_t slot = 0; slot < 2 * tap.groups; slot++) {
        const npu_positions k = npu_positions_of(&tap, slot / 2);
        const int32_t step = slot / 16, word = slot / 4 % 4;
        npu_word_of(l, step, 0)[slot % 4] |=
            (uint8_t)((slot % 2 ? k.second : k.first) % 4 << 2 * word);
        npu_word_of(l, step, 1 + word)[slot % 4] = (uint8_t)values[tap.values + slot];
        sum += (uint32_t)values[tap.values + slot];
    }
    return sum;
}

NPU_INLINE void npu_put_reals(const npu_lane *l, npu_sparse_tap tap, const npu_i32 *values) {
    for (int32_t slot = 0; slot < 2 * tap.groups; slot++) {
        const npu_positions k = npu_positions_of(&tap, slot / 2);
        const uint32_t place = (uint32_t)(slot % 2 ? k.second : k.first) % 4;
        *(npu_i32 *)npu_word_of(l, slot / 16, 0) |= (int32_t)(place << 2 * (slot % 16));
        *(npu_i32 *)npu_word_of(l, slot / 16, 1 + slot % 16) = values[tap.values + slot];
    }
}

NPU_INLINE uint32_t npu_put_filter(npu_lane l, const npu_weights *w, int32_t form,
                                   int32_t channel) {
    const npu_product *p = w->p;
    const int8_t *weights = (const int8_t *)w->call->in[NPU_WEIGHTS];
    const int32_t taps = p->window.rows.size * p->window.columns.size, depth = p->input.channels;
    uint32_t sum = 0;
    for (int32_t tap = 0; tap < taps; tap++, l.steps += npu_steps_of_tap(p) * l.step_bytes) {
        const ptrdiff_t index = (ptrdiff_t)channel * taps + tap;
        if (form == NPU_BYTE_STEPS)
            sum += npu_put_bytes(&l, weights + index * depth, depth);
        else if (form == NPU_REAL_STEPS)
            npu_put_reals(&l, npu_sparse_tap_of(p, w->call, channel, tap),
                          (const npu_i32 *)w->call->in[NPU_WEIGHTS]);
        else if (form == NPU_HALVED_STEPS)
            sum += npu_put_halves(&l, npu_sparse_tap_of(p, w->call, channel, tap), weights);
        else
            sum += npu_put_codes(&l, npu_int4_tap_of(w->call, index, depth), depth);
    }
    return sum;
}

NPU_INLINE void npu_put_block(npu_i32 *to, npu_matvec *m, const npu_weights *w, int32_t first) {
    const npu_call *call = w->call;
    const npu_i32 *bias = (const npu_i32 *)call->in[NPU_BIAS];
    const int32_t vectors = npu_vectors_from(m, first), lanes = vectors * NPU_LANES;
    const int is_offset =
        NPU_HAS_BYTE_DOT && (m->form == NPU_BYTE_STEPS || m->form == NPU_HALVED_STEPS);
    const uint32_t zero = (uint32_t)(w->p->input.zero_point + (is_offset ? NPU_BYTE_OFFSET : 0));
    for (int32_t i = 0, c = first; i < lanes && c < m->channels.end; i++, c++) {
        const npu_lane lane = {(uint8_t *)(to + NPU_MATVEC_CONSTANTS * lanes),
                               vectors * npu_step_bytes(m->form), i, lanes};
        const uint32_t sum = npu_put_filter(lane, w, m->form, c);
        to[NPU_FIRST_SUMS * lanes + i] = (int32_t)((bias ? (uint32_t)bias[c] : 0) - zero * sum);
        if (m->form == NPU_REAL_STEPS) continue;
        const int32_t factor = ((const npu_i32 *)call->in[NPU_MULTIPLIERS])[c];
        const int has_shift = factor && w->p->rounding != NPU_ROUND_FLOAT;
        const int32_t shift = has_shift ? ((const int8_t *)call->in[NPU_SHIFTS])[c] : -1;
        to[NPU_SUM_FACTORS * lanes + i] = factor;
        to[NPU_SUM_SHIFTS * lanes + i] = shift;
        if (shift >= 0) m->rescale = NPU_ANY_FACTOR;
    }
}

/* As npu_pack, which takes the layers that do not suit. */
NPU_OUTLINED size_t npu_pack_any(const npu_weights *w, uint8_t *to) {
    if (!npu_suits_matvec(w)) return npu_pack(w, to);
    const npu_product *p = w->p;
    npu_matvec m = {.mark = NPU_MATVEC_MARK,
                    .form = npu_matvec_form(w),
                    .steps = p->window.rows.size * p->window.columns.size * npu_steps_of_tap(p),
                    .channels = w->call->channels,
                    .goal = npu_goal_of(p, w->call)};
    const ptrdiff_t bytes = npu_block_bytes(&m);
    const int64_t size =
        NPU_MATVEC_HEADER + (int64_t)bytes * npu_vectors_for(m.channels.end - m.channels.begin);
    if (!to) return size > INT32_MAX ? 0 : (size_t)size;
    m.rescale = m.goal.low < m.goal.zero_point ? NPU_TIES_AWAY : NPU_TIES_UP;
    if (w->call->in[NPU_RESIDUAL] && p->output.type != NPU_F32)
        m.adder = npu_adder_of(&p->residual.alignment, m.goal, npu_domain_of(&p->residual.tensor),
                               npu_domain_of(&p->output), 0);
    for (int32_t c = m.channels.begin; c < m.channels.end; c += npu_vectors_from(&m, c) * NPU_LANES)
        npu_put_block(
            (npu_i32 *)(to + NPU_MATVEC_HEADER + (c - m.channels.begin) / NPU_LANES * bytes), &m, w,
            c);
    *(npu_matvec *)to = m;
    return (size_t)size;
}

#endif
