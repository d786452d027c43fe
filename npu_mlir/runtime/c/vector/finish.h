/* What follows the sums of a chunk: the rescale, the residual, the bounds and the store. */
#ifndef NPU_VECTOR_FINISH_H
#define NPU_VECTOR_FINISH_H

#include "vector/band.h"
#include "vector/elements.h"
#include "vector/floored.h"

enum { NPU_NO_RESIDUAL = -1 };

/* Constant in the common cases, which so get loops without tests. */
typedef struct {
    int32_t rescale;
    int32_t output, residual; /* types */
} npu_ending;

/* All that one vector of channels needs, to be held in registers. */
typedef struct {
    npu_reals scales;
    npu_scaler scaler;
#if NPU_HAS_FLOORED_FMA
    npu_floorer floorer;
#endif
    npu_estimator estimator;
    npu_ints zero, low, high, own_low, own_high;
    const npu_i32 *outputs, *residuals;
    const void *residual;
    void *out;
    ptrdiff_t channel, vectors;
} npu_finisher;

NPU_VECTOR npu_finisher npu_finisher_of(const npu_chunk *chunk, int32_t v) {
    const npu_band *band = chunk->band;
    const npu_product *p = band->p;
    const npu_ints factors = npu_constant(chunk, v, NPU_SCALE);
    const npu_finisher f = {
        .scales = (npu_reals)factors,
        .scaler =
            npu_scaler_of(factors, npu_constant(chunk, v, NPU_SHIFT), p->input.type == NPU_I16),
#if NPU_HAS_FLOORED_FMA
        .floorer = npu_floorer_at(chunk->data + v, chunk->vectors, chunk->ties_away),
#endif
        .estimator = npu_estimator_of(&band->packed->adder),
        .zero = npu_splat(p->output.zero_point),
        .low = npu_splat(p->bounds.low),
        .high = npu_splat(p->bounds.high),
        .own_low = npu_splat(p->residual.low - p->residual.zero_point),
        .own_high = npu_splat(p->residual.high - p->residual.zero_point),
        .outputs = band->outputs,
        .residuals = band->residuals,
        .residual = band->call->in[NPU_RESIDUAL],
        .out = band->call->out,
        .channel = chunk->block->channel + v * NPU_LANES,
        .vectors = chunk->vectors,
    };
    return f;
}

/* With the output's zero point, unless a residual follows. */
NPU_VECTOR npu_ints npu_rescaled(npu_ints sums, const npu_finisher *f, npu_ending e) {
#if NPU_HAS_FLOORED_FMA
    if (e.rescale == NPU_FLOORED) return npu_floored(sums, &f->floorer, 1);
#endif
    const npu_ints x = e.rescale == NPU_BY_FLOAT ? npu_round_reals(npu_to_reals(sums) * f->scales)
                                                 : npu_scale(sums, &f->scaler, e.rescale);
    return e.residual == NPU_NO_RESIDUAL ? x + f->zero : x;
}

NPU_VECTOR void npu_finish_pixels(const npu_finisher *f, const npu_ints *sums, ptrdiff_t first,
                                  int pixels, int32_t count, npu_ending e) {
    npu_ints x[NPU_TILE_VECTORS], y[NPU_TILE_VECTORS];
    NPU_UNROLLED(i, pixels) x[i] = npu_rescaled(sums[i * f->vectors], f, e);
    if (e.residual != NPU_NO_RESIDUAL) {
        NPU_UNROLLED(i, pixels) {
            x[i] = npu_between(x[i], f->own_low, f->own_high);
            y[i] =
                npu_load_as(e.residual, f->residual, f->channel + f->residuals[first + i], count);
        }
        npu_sum(x, y, pixels, &f->estimator);
    }
    NPU_UNROLLED(i, pixels)
        npu_store_as(e.output, f->out, f->channel + f->outputs[first + i],
                     npu_between(x[i], f->low, f->high), count);
}

/* Finishes the pixels from `first` on, so many at a time, and returns the first that is left. */
NPU_VECTOR int32_t npu_finish_from(const npu_chunk *chunk, int32_t v, int32_t first, int pixels,
                                   int32_t count, npu_ending e) {
    const npu_finisher f = npu_finisher_of(chunk, v);
    const npu_ints *sums = chunk->sums + (first - chunk->pixels.begin) * f.vectors + v;
    for (const int32_t last = chunk->pixels.end - pixels; first <= last;
         first += pixels, sums += pixels * f.vectors)
        npu_finish_pixels(&f, sums, first, pixels, count, e);
    return first;
}

NPU_OUTLINED void npu_finish_rest(const npu_chunk *chunk, int32_t v, int32_t first, int32_t count,
                                  npu_ending e) {
    npu_finish_from(chunk, v, first, 1, count, e);
}

/* Masks make a part of a vector as cheap as a whole one. */
NPU_OUTLINED int32_t npu_finish_common(const npu_chunk *chunk, int32_t v, int32_t count,
                                       npu_ending e) {
    const int32_t first = chunk->pixels.begin;
    if (!NPU_HAS_MASKS && count < NPU_LANES) return first;
#define NPU_COMMON(kind, output_type, residual_type)                                               \
    if (e.rescale == kind && e.output == output_type && e.residual == residual_type)               \
    return npu_finish_from(chunk, v, first, NPU_TILE_VECTORS, NPU_HAS_MASKS ? count : NPU_LANES,   \
                           (npu_ending){kind, output_type, residual_type})
    if (NPU_HAS_FLOORED_FMA) {
        NPU_COMMON(NPU_FLOORED, NPU_I8, NPU_NO_RESIDUAL);
        NPU_COMMON(NPU_FLOORED, NPU_I8, NPU_I8);
    }
    NPU_COMMON(NPU_TIES_UP, NPU_I8, NPU_NO_RESIDUAL);
    e.rescale = npu_max(e.rescale, NPU_TIES_AWAY);
    NPU_COMMON(NPU_TIES_AWAY, NPU_I8, NPU_NO_RESIDUAL);
    NPU_COMMON(NPU_TIES_AWAY, NPU_I8, NPU_I8);
    NPU_COMMON(NPU_TIES_AWAY, NPU_I16, NPU_NO_RESIDUAL);
    e.rescale = npu_max(e.rescale, NPU_ANY_FACTOR);
    NPU_COMMON(NPU_ANY_FACTOR, NPU_I8, NPU_I8);
    NPU_COMMON(NPU_ANY_FACTOR, NPU_I8, NPU_I16);
    NPU_COMMON(NPU_ANY_FACTOR, NPU_I16, NPU_NO_RESIDUAL);
    return first;
}

NPU_VECTOR void npu_finish_real_vector(const npu_chunk *chunk, int32_t v, int32_t count,
                                       int scaled) {
    const npu_finisher f = npu_finisher_of(chunk, v);
    const npu_bounds bounds = chunk->band->p->bounds;
    const npu_ints *sums = chunk->sums + v;
    for (ptrdiff_t i = chunk->pixels.begin, end = chunk->pixels.end; i < end;
         i++, sums += f.vectors) {
        npu_reals x = scaled ? npu_to_reals(*sums) * f.scales : (npu_reals)*sums;
        NPU_OPAQUE(x); /* the product is rounded before the sum, whatever the flags */
        if (f.residual)
            x += (npu_reals)npu_load_as(NPU_F32, f.residual, f.channel + f.residuals[i], count);
        npu_store_as(NPU_F32, f.out, f.channel + f.outputs[i], npu_bounded_reals(x, &bounds),
                     count);
    }
}

NPU_OUTLINED void npu_finish_real_chunk(const npu_chunk *chunk) {
    const int32_t whole = chunk->block->count / NPU_LANES, rest = chunk->block->count % NPU_LANES;
    const int scaled = chunk->band->p->input.type != NPU_F32;
    for (int32_t v = 0; v < whole; v++) npu_finish_real_vector(chunk, v, NPU_LANES, scaled);
    if (rest) npu_finish_real_vector(chunk, whole, rest, scaled);
}

NPU_OUTLINED void npu_finish_int_chunk(const npu_chunk *chunk) {
    const npu_product *p = chunk->band->p;
    const npu_ending e = {
        chunk->block->rescale,
        p->output.type,
        chunk->band->call->in[NPU_RESIDUAL] ? p->residual.tensor.type : NPU_NO_RESIDUAL,
    };
    if (e.output == NPU_F32) {
        npu_finish_real_chunk(chunk);
        return;
    }
    for (int32_t v = 0; v < chunk->vectors; v++) {
        const int32_t count = npu_min(chunk->block->count - v * NPU_LANES, NPU_LANES);
        const int32_t done = npu_finish_common(chunk, v, count, e);
        if (done < chunk->pixels.end) npu_finish_rest(chunk, v, done, count, e);
    }
}

#endif
