/* Prepares a convolution for the vector kernels, or declines one that they would not get exact. */
#ifndef NPU_VECTOR_PACK_H
#define NPU_VECTOR_PACK_H

#include "npu_math.h"
#include "vector/elements.h"
#include "vector/layout.h"
#include "vector/pack_floored.h"
#include "vector/slide.h"

NPU_INLINE int npu_finishable(const npu_product *p, const npu_call *call) {
    const npu_residual *r = &p->residual;
    const int floats = npu_holds_reals(&p->input) || p->rounding == NPU_ROUND_FLOAT;
    if (npu_holds_reals(&p->output))
        return floats && (!call->in[NPU_RESIDUAL] || npu_holds_reals(&r->tensor));
    if (!npu_is_quantized(p->output.type) || !npu_is_quantized(p->input.type)) return 0;
    return !call->in[NPU_RESIDUAL] ||
           (npu_is_quantized(r->tensor.type) &&
            npu_can_sum(&r->alignment, npu_goal_of(p, call), npu_domain_of(&r->tensor)));
}

typedef struct {
    int64_t plain, absolute;
} npu_weight_sums;

/* One output channel: a lane of the block's weights. */
typedef struct {
    uint8_t *weights;
    ptrdiff_t lane, lanes;
    npu_weight_sums sums;
} npu_filter;

NPU_INLINE void npu_put_weight(const npu_layout *l, npu_filter *f, int32_t run, int32_t element,
                               int32_t weight) {
    const int32_t kind = l->packed.word, elements = npu_word_elements(kind);
    const ptrdiff_t word = run * l->run_words + (element >> (NPU_ONE_REAL - kind));
    const ptrdiff_t at = (word * f->lanes + f->lane) * elements + (element & (elements - 1));
    if (kind == NPU_ONE_REAL)
        ((npu_i32 *)f->weights)[at] = weight;
    else if (kind == NPU_TWO_SHORTS && !l->packed.narrow)
        ((npu_i16 *)f->weights)[at] = (int16_t)weight;
    else
        f->weights[at] = (uint8_t)weight;
}

NPU_INLINE int32_t npu_take_weight(const npu_layout *l, npu_filter *f, ptrdiff_t at) {
    const int32_t weight = npu_weight(l->weights, at);
    f->sums.plain += weight;
    f->sums.absolute += weight < 0 ? -(int64_t)weight : weight;
    return weight;
}

NPU_INLINE void npu_pack_filter(const npu_layout *l, int32_t channel, npu_filter *f) {
    for (int32_t run = 0; run < l->runs; run++) {
        const npu_weight_run source = npu_weights_of_run(l, channel, run);
        for (int32_t i = 0; i < source.count; i++)
            npu_put_weight(l, f, run, source.place + i,
                           npu_take_weight(l, f, source.first + i * source.stride));
    }
}

NPU_INLINE void npu_pack_transformed_filter(const npu_layout *l, int32_t channel, npu_filter *f) {
    const int real = l->packed.word == NPU_ONE_REAL, span = l->packed.side + 2;
    for (int32_t i = 0; i < l->depth; i++) {
        double taps[36];
        npu_word weight;
        for (int tap = 0; tap < 9; tap++) {
            weight.bits = npu_take_weight(l, f, ((ptrdiff_t)channel * 9 + tap) * l->depth + i);
            taps[tap / 3 * span + tap % 3] = real ? weight.real / 4.0 : weight.bits;
        }
        npu_spread_window(taps, l->packed.side);
        for (int run = 0; run < l->runs; run++) {
            weight.real = (float)taps[run];
            npu_put_weight(l, f, run, i, real ? weight.bits : (int32_t)taps[run]);
        }
    }
}

NPU_INLINE int64_t npu_bias(const npu_layout *l, int32_t c) {
    const void *biases = l->call->in[NPU_BIAS];
    if (!biases) return 0;
    return l->p->input.type == NPU_I16 ? ((const npu_i64 *)biases)[c]
                                       : ((const npu_i32 *)biases)[c];
}

/* The sum starts at the bias, less what the staged zero point will add to it. */
NPU_INLINE int32_t npu_start(const npu_layout *l, int64_t bias, npu_weight_sums sums) {
    const int32_t zero =
        l->p->input.zero_point + (l->packed.word == NPU_FOUR_BYTES ? NPU_BYTE_OFFSET : 0);
    return (int32_t)(l->packed.word == NPU_ONE_REAL ? bias : bias - zero * sums.plain);
}

NPU_INLINE npu_sum_range npu_range_of(const npu_layout *l, int64_t bias, npu_weight_sums sums) {
    const int64_t middle = bias - l->p->input.zero_point * sums.plain;
    const int64_t reach = (l->p->input.type == NPU_I16 ? 32768 : 128) * sums.absolute;
    const npu_sum_range range = {middle - reach, middle + reach};
    return range;
}

NPU_INLINE int npu_pack_factor(const npu_layout *l, npu_block *block, int32_t c, npu_i32 *scale,
                               npu_i32 *shift) {
    if (l->packed.word == NPU_ONE_REAL) return 1;
    *scale = ((const npu_i32 *)l->call->in[NPU_MULTIPLIERS])[c];
    if (l->p->rounding == NPU_ROUND_FLOAT) return 1;
    const npu_factor factor = {*scale, ((const int8_t *)l->call->in[NPU_SHIFTS])[c]};
    *shift = factor.multiplier ? factor.shift : -1;
    if (*shift >= 0) block->rescale = NPU_ANY_FACTOR;
    if (l->p->input.type != NPU_I16) return npu_can_scale(factor);
    *scale = (npu_min(factor.multiplier, 0x7FFF0000) + (1 << 15)) & ~0xFFFF;
    return npu_can_scale(factor) && factor.shift <= 14;
}

NPU_INLINE int npu_pack_block(const npu_layout *l, npu_block *block, npu_i32 *data) {
    const npu_product *p = l->p;
    const int32_t lanes = npu_whole_vectors(4 * block->count) / 4;
    npu_sum_range ranges[NPU_SLICE];
    int scalable = 1, fits = 1;
    block->rescale = p->rounding == NPU_ROUND_FLOAT ? NPU_BY_FLOAT
                     : l->packed.ties_away          ? NPU_TIES_AWAY
                                                    : (int)NPU_TIES_UP;
    for (int32_t i = 0; i < block->count; i++) {
        const int32_t c = (block->channel + i) % p->output.channels;
        npu_i32 *constants = data + i;
        npu_filter filter = {
            (uint8_t *)(data + npu_constant_count(&l->packed) * lanes), i, lanes, {0, 0}};
        (l->packed.squares ? npu_pack_transformed_filter : npu_pack_filter)(l, block->channel + i,
                                                                            &filter);
        constants[NPU_START * lanes] = npu_start(l, npu_bias(l, c), filter.sums);
        ranges[i] = npu_range_of(l, npu_bias(l, c), filter.sums);
        fits &= ranges[i].least >= INT32_MIN && ranges[i].largest <= INT32_MAX;
        scalable &= npu_pack_factor(l, block, c, constants + NPU_SCALE * lanes,
                                    constants + NPU_SHIFT * lanes);
    }
    if (p->input.type == NPU_I16 && !(fits && scalable)) {
        for (int32_t i = 0; i < npu_constant_count(&l->packed) * lanes; i++) data[i] = 0;
        block->rescale = NPU_WIDE;
        return l->packed.fold == 1;
    }
    if (NPU_HAS_FLOORED_FMA && scalable && fits && l->packed.word != NPU_ONE_REAL &&
        block->rescale != NPU_BY_FLOAT &&
        npu_pack_floored(data, lanes, ranges, block->count, p->input.type == NPU_I16,
                         npu_goal_of(p, l->call)))
        block->rescale = NPU_FLOORED;
    block->slides =
        l->packed.sliced && l->packed.word == NPU_FOUR_BYTES && npu_can_slide(p, l->call, block);
    for (int32_t i = 0; block->slides && i < npu_constant_count(&l->packed) + l->packed.words; i++)
        npu_order_for_sliding(data + i * NPU_SLICE);
    return scalable;
}

/* Returns the size of the packed form, and writes it if `to`, which is zeroed, is given.
 * Returns 0 to decline, either time. */
NPU_OUTLINED size_t npu_pack(const npu_weights *w, uint8_t *to) {
    npu_layout l;
    if ((w->stored > NPU_AS_BYTES) != npu_holds_reals(&w->p->input)) return 0;
    if (!npu_finishable(w->p, w->call) || !npu_lay_out(&l, w)) return 0;
    int64_t size = npu_whole_vectors(l.packed.offsets + 4 * l.packed.words);
    npu_block block = npu_first_block(&l);
    for (int32_t i = 0; i < l.packed.blocks; i++, block = npu_block_after(&l, block)) {
        block.data = (int32_t)size;
        const int32_t vectors = npu_vectors_for(block.count);
        size += vectors * NPU_VECTOR_BYTES * npu_constant_count(&l.packed) +
                npu_filter_bytes(&l.packed, l.packed.words, vectors);
        size += -size & (NPU_VECTOR_BYTES - 1);
        if (size > INT32_MAX) return 0;
        if (!to) continue;
        if (!npu_pack_block(&l, &block, (npu_i32 *)(to + block.data))) return 0;
        ((npu_block *)(to + sizeof(npu_packed)))[i] = block;
    }
    if (!to) return (size_t)size;
    for (int32_t k = 0; k < l.packed.words; k++)
        ((npu_i32 *)(to + l.packed.offsets))[k] = npu_word_offset(&l, k);
    *(npu_packed *)to = l.packed;
    return (size_t)size;
}

#endif
