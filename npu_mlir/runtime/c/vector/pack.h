/* Prepares a convolution for the vector kernels, or declines one that they would not get exact. */
#ifndef NPU_VECTOR_PACK_H
#define NPU_VECTOR_PACK_H

#include "npu_math.h"
#include "vector/elements.h"
#include "vector/layout.h"
#include "vector/pack_pairs.h"
#include "vector/pack_rescale.h"
#include "vector/pack_strips.h"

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

/* One output channel: a lane of the block's weights. */
typedef struct {
    uint8_t *weights;
    ptrdiff_t lane, lanes;
    npu_weight_sums *sums;
} npu_filter;

NPU_INLINE void npu_put_weight(const npu_layout *l, npu_filter *f, int32_t run, int32_t element,
                               int32_t weight) {
    const int32_t kind = l->packed.word, elements = npu_word_elements(kind);
    const ptrdiff_t word = run * l->run_words + (element >> (NPU_ONE_REAL - kind));
    const ptrdiff_t together = npu_words_together(l), second = word & (together - 1);
    const ptrdiff_t place = (word - second) * f->lanes + together * f->lane + second;
    const ptrdiff_t at = place * elements + (element & (elements - 1));
    if (kind == NPU_ONE_REAL)
        ((npu_i32 *)f->weights)[at] = weight;
    else if (kind == NPU_TWO_SHORTS && !l->packed.narrow)
        ((npu_i16 *)f->weights)[at] = (int16_t)weight;
    else
        f->weights[at] = (uint8_t)weight;
}

NPU_INLINE void npu_pack_filter(const npu_layout *l, int32_t channel, npu_filter *f) {
    for (int32_t run = 0; run < l->runs; run++) {
        const npu_weight_run source = npu_weights_of_run(l, channel, run);
        for (int32_t i = 0; i < source.count; i++)
            npu_put_weight(l, f, run, source.place + i,
                           npu_take_weight(l, f->sums, source.first + i * source.stride));
    }
}

NPU_INLINE void npu_pack_transformed_filter(const npu_layout *l, int32_t channel, npu_filter *f) {
    const int real = l->packed.word == NPU_ONE_REAL, span = l->packed.side + 2;
    for (int32_t i = 0; i < l->depth; i++) {
        double taps[36];
        npu_word weight;
        for (int tap = 0; tap < 9; tap++) {
            weight.bits =
                npu_take_weight(l, f->sums, ((ptrdiff_t)channel * 9 + tap) * l->depth + i);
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

/* The sum starts at the bias, less what the zero point will add to it in such words. */
NPU_INLINE int32_t npu_start(const npu_layout *l, int32_t word, int64_t bias,
                             npu_weight_sums sums) {
    const int32_t zero = l->p->input.zero_point + (word == NPU_FOUR_BYTES ? NPU_BYTE_OFFSET : 0);
    if (word == NPU_ONE_REAL) return (int32_t)bias;
    return (int32_t)(bias - zero * sums.plain + 255 * sums.complemented);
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

/* Finds a block's constants, a slice apart, with starts that lack npu_start. Returns 0 to decline.
 */
NPU_INLINE int npu_pack_rescale(const npu_layout *l, npu_block *block, const npu_weight_sums sums[],
                                npu_i32 *constants) {
    const npu_product *p = l->p;
    const int ties_away = npu_needs_ties_away(p, l->call);
    npu_channel channels[NPU_SLICE];
    int scalable = 1, fits = 1;
    block->rescale = p->rounding == NPU_ROUND_FLOAT ? NPU_BY_FLOAT
                     : ties_away                    ? NPU_TIES_AWAY
                                                    : (int)NPU_TIES_UP;
    for (int32_t i = 0; i < block->count; i++) {
        const int32_t c = (block->channel + i) % p->output.channels;
        npu_i32 *scale = constants + NPU_SCALE * NPU_SLICE + i, *shift = scale + NPU_SLICE;
        scalable &= npu_pack_factor(l, block, c, scale, shift);
        channels[i] = (npu_channel){{*scale, *shift},
                                    npu_range_of(l, npu_bias(l, c), sums[i]),
                                    p->input.type == NPU_I16,
                                    npu_goal_of(p, l->call)};
        fits &= channels[i].range.least >= INT32_MIN && channels[i].range.largest <= INT32_MAX;
    }
    if (p->input.type == NPU_I16 && !(fits && scalable)) {
        block->rescale = NPU_WIDE;
        return l->packed.fold == 1;
    }
    if (!scalable || !fits || l->packed.word == NPU_ONE_REAL || block->rescale == NPU_BY_FLOAT)
        return scalable;
    for (int kind = ties_away ? NPU_QUICK_AWAY : NPU_QUICK_UP; kind <= NPU_QUICK_AWAY; kind++)
        if (block->rescale < NPU_QUICK_UP &&
            npu_pack_quick_rescale(constants, channels, block->count, kind))
            block->rescale = kind;
    return 1;
}

NPU_INLINE int npu_is_paired(const npu_layout *l) {
    return NPU_HAS_BYTE_PAIRS && l->packed.word == NPU_FOUR_BYTES;
}

NPU_INLINE int32_t npu_constants_bytes(const npu_layout *l, const npu_block *block) {
    return npu_vectors_for(block->count) * NPU_VECTOR_BYTES * npu_constant_count(&l->packed);
}

NPU_INLINE int64_t npu_most_block_bytes(const npu_layout *l, const npu_block *block) {
    int64_t bytes = npu_filter_bytes(&l->packed, l->packed.words, npu_vectors_for(block->count));
#if NPU_HAS_BYTE_PAIRS
    if (npu_is_paired(l)) bytes = npu_most_paired_bytes(l, block->count);
#endif
    bytes += npu_constants_bytes(l, block) + (-bytes & (NPU_VECTOR_BYTES - 1));
    const int64_t strips = npu_may_slide(l) ? npu_strips_bytes(l, block->count) : 0;
    return bytes > strips ? bytes : strips;
}

/* Returns the size of the block's data, or 0 to decline. */
NPU_INLINE int64_t npu_pack_block(const npu_layout *l, npu_block *block, uint8_t *data) {
    const int32_t lanes = npu_vectors_for(block->count) * NPU_LANES;
    uint8_t *const filters = data + npu_constants_bytes(l, block);
    int64_t bytes = npu_most_block_bytes(l, block);
    npu_weight_sums sums[NPU_SLICE] = {{0, 0, 0}};
    npu_i32 constants[(NPU_OFFSET + 1) * NPU_SLICE] = {0};
#if NPU_HAS_BYTE_PAIRS
    if (npu_is_paired(l)) bytes = filters - data + npu_pack_pairs(l, block, filters, sums);
#endif
    for (int32_t i = 0; i < block->count && !npu_is_paired(l); i++) {
        npu_filter filter = {filters, i, lanes, sums + i};
        (l->packed.squares ? npu_pack_transformed_filter : npu_pack_filter)(l, block->channel + i,
                                                                            &filter);
    }
    if (!npu_pack_rescale(l, block, sums, constants)) return 0;
    if (block->rescale == NPU_WIDE) return bytes;
    block->slides = npu_choose_sliding(l, block);
    for (int32_t i = 0; i < block->count; i++) {
        const int32_t word = block->slides == NPU_STAGED ? l->packed.word : block->slides;
        const int64_t bias = npu_bias(l, (block->channel + i) % l->p->output.channels);
        constants[i] = npu_start(l, word, bias + constants[i], sums[i]);
    }
    for (int32_t which = 0; which < npu_constant_count(&l->packed); which++)
        npu_copy_bytes(data + 4 * which * lanes, constants + which * NPU_SLICE, 4 * lanes);
    if (block->slides == NPU_STAGED) return bytes;
    __builtin_memset(data, 0, (size_t)bytes); /* integers would be slow subnormals in idle lanes */
    npu_pack_strips(l, block, constants, (npu_i32 *)data);
    return bytes;
}

/* Writes the packed form to `to`, which is zeroed, and returns its size. Without `to`, it returns
 * the most that this can be. Returns 0 to decline, either time. */
NPU_OUTLINED size_t npu_pack(const npu_weights *w, uint8_t *to) {
    npu_layout l;
    if ((w->stored > NPU_AS_BYTES) != npu_holds_reals(&w->p->input)) return 0;
    if (!npu_finishable(w->p, w->call) || !npu_lay_out(&l, w)) return 0;
    const int32_t offsets = npu_is_paired(&l) ? 0 : l.packed.words;
    int64_t size = npu_whole_vectors(l.packed.offsets + 4 * offsets);
    npu_block block = npu_first_block(&l);
    for (int32_t i = 0; i < l.packed.blocks; i++, block = npu_block_after(&l, block)) {
        block.data = (int32_t)size;
        size += to ? npu_pack_block(&l, &block, to + size) : npu_most_block_bytes(&l, &block);
        if (size == block.data || size > INT32_MAX) return 0;
        l.packed.slides |= block.slides != NPU_STAGED;
        if (to) ((npu_block *)(to + sizeof(npu_packed)))[i] = block;
    }
    if (!to) return (size_t)size;
    for (int32_t k = 0; k < offsets; k++)
        ((npu_i32 *)(to + l.packed.offsets))[k] = npu_word_offset(&l, k);
    *(npu_packed *)to = l.packed;
    return (size_t)size;
}

#endif
