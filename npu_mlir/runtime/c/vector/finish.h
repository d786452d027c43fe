/* What follows the sums of a chunk. They are rescaled a vector of channels at a time, with its
 * constants in registers. Then they meet the residual and leave a pixel at a time, in whole lines
 * of the cache. */
#ifndef NPU_VECTOR_FINISH_H
#define NPU_VECTOR_FINISH_H

#include "vector/band.h"
#include "vector/quick_rescale.h"

enum { NPU_NO_RESIDUAL = -1 };

/* The types of a layer's ends: constants where they are used, so that the loops have no tests. */
typedef struct {
    int32_t output, residual;
} npu_ending;

NPU_VECTOR void npu_rescale_channels(const npu_chunk *chunk, int32_t v, int kind) {
    const npu_product *p = chunk->band->p;
    const int32_t zero_point = npu_goal_of(p, chunk->band->call).zero_point;
    const npu_ints factors = npu_constant(chunk, v, NPU_SCALE);
    const npu_scaler scaler =
        npu_scaler_of(factors, npu_constant(chunk, v, NPU_SHIFT), p->input.type == NPU_I16);
    const ptrdiff_t vectors = chunk->vectors;
    npu_ints *x = chunk->sums + v;
    const npu_ints *const end = x + (chunk->pixels.end - chunk->pixels.begin) * vectors;
    for (; kind >= NPU_QUICK_UP && x < end; x += vectors)
        *x = npu_rescale_quickly(*x, chunk->data + v, vectors, kind);
    for (; kind < NPU_QUICK_UP && x < end; x += vectors) {
        const npu_ints steps = kind == NPU_BY_FLOAT
                                   ? npu_round_reals(npu_to_reals(*x) * (npu_reals)factors)
                                   : npu_scale(*x, &scaler, kind);
        *x = steps + zero_point;
    }
}

NPU_VECTOR void npu_rescale_chunk(const npu_chunk *chunk) {
    for (int32_t v = 0; v < chunk->vectors; v++) switch (chunk->block->rescale) {
        case NPU_TIES_UP: npu_rescale_channels(chunk, v, NPU_TIES_UP); break;
        case NPU_TIES_AWAY: npu_rescale_channels(chunk, v, NPU_TIES_AWAY); break;
        case NPU_ANY_FACTOR: npu_rescale_channels(chunk, v, NPU_ANY_FACTOR); break;
        case NPU_BY_FLOAT: npu_rescale_channels(chunk, v, NPU_BY_FLOAT); break;
        case NPU_QUICK_UP: npu_rescale_channels(chunk, v, NPU_QUICK_UP); break;
        default: npu_rescale_channels(chunk, v, NPU_QUICK_AWAY);
        }
}

/* Where the next chunk will probably have its output and its residual. They then arrive from a far
 * cache while it sums. */
typedef struct {
    uintptr_t out, residual;
} npu_lookahead;

NPU_VECTOR npu_lookahead npu_lookahead_of(const npu_chunk *chunk, ptrdiff_t channel, npu_ending e) {
    const npu_product *p = chunk->band->p;
    const ptrdiff_t pixels = chunk->pixels.end - chunk->pixels.begin;
    const int is_last = chunk->pixels.end >= chunk->band->pixels;
    const ptrdiff_t onward = is_last ? -chunk->pixels.begin : pixels;
    const ptrdiff_t next = channel + is_last * NPU_SLICE;
    const npu_lookahead ahead = {(uintptr_t)chunk->band->call->out +
                                     (next + onward * p->output.pixel_stride) *
                                         npu_type_size(e.output),
                                 (uintptr_t)chunk->band->call->in[NPU_RESIDUAL] +
                                     (next + onward * p->residual.tensor.pixel_stride) *
                                         npu_type_size(npu_max(e.residual, 0))};
    return ahead;
}

NPU_VECTOR void npu_fetch_slice(uintptr_t start, ptrdiff_t at, int32_t type) {
    const int32_t size = npu_type_size(type);
    NPU_UNROLLED(line, (size * NPU_SLICE + 63) / 64)
        __builtin_prefetch((const void *)(start + at * size + 64 * line), 0, 2);
}

NPU_VECTOR void npu_look_ahead(const npu_lookahead *ahead, const npu_chunk *chunk, ptrdiff_t pixel,
                               npu_ending e) {
    npu_fetch_slice(ahead->out, chunk->outputs[pixel], e.output);
    if (e.residual != NPU_NO_RESIDUAL)
        npu_fetch_slice(ahead->residual, chunk->residuals[pixel], e.residual);
}

/* Of every `step`th pixel, `count` channels in so many vectors from the `first` on. */
NPU_VECTOR void npu_deliver(const npu_chunk *given, int32_t step, int32_t first, int vectors,
                            int32_t count, npu_ending e) {
    const npu_chunk chunk = *given;
    const npu_band *band = chunk.band;
    const npu_estimator estimator = npu_estimator_of(&band->packed->adder);
    const npu_ints low = npu_splat(band->p->bounds.low), high = npu_splat(band->p->bounds.high);
    const npu_domain own = npu_goal_of(band->p, band->call), all = npu_domain_of(&band->p->output);
    const int saturates = band->p->bounds.low == all.low && band->p->bounds.high == all.high;
    const npu_ints own_low = npu_splat(own.low), own_high = npu_splat(own.high);
    const ptrdiff_t channel = chunk.block->channel + first * NPU_LANES;
    const void *const residual = band->call->in[NPU_RESIDUAL];
    void *const out = band->call->out;
    const npu_ints *sums = chunk.sums + first;
    const npu_lookahead ahead = npu_lookahead_of(&chunk, channel, e);
    for (ptrdiff_t i = chunk.pixels.begin; i < chunk.pixels.end;
         i += step, sums += step * chunk.vectors) {
        npu_ints x[NPU_TILE_VECTORS], y[NPU_TILE_VECTORS];
        if (vectors > 1) npu_look_ahead(&ahead, &chunk, i, e);
        NPU_UNROLLED(v, vectors) x[v] = sums[v];
        if (e.residual != NPU_NO_RESIDUAL) {
            NPU_UNROLLED(v, vectors)
                y[v] =
                    npu_load_as(e.residual, residual, channel + chunk.residuals[i] + v * NPU_LANES,
                                v + 1 < vectors ? NPU_LANES : count - v * NPU_LANES);
            NPU_UNROLLED(v, vectors) x[v] = npu_between(x[v], own_low, own_high);
            npu_sum(x, y, vectors, &estimator);
        }
        if (!saturates)
            NPU_UNROLLED(v, vectors) x[v] = npu_between(x[v], low, high);
        npu_store_pixel(e.output, out, channel + chunk.outputs[i], x, vectors, count);
    }
}

NPU_VECTOR void npu_deliver_chunk(const npu_chunk *chunk, npu_ending e) {
    const int32_t abreast = chunk->band->packed->abreast;
    if (chunk->count * abreast == NPU_SLICE) {
        npu_deliver(chunk, abreast, 0, NPU_TILE_VECTORS, NPU_SLICE, e);
        return;
    }
    int32_t v = 0;
    for (; !NPU_HAS_MASKS && v < chunk->count / NPU_LANES; v++)
        npu_deliver(chunk, 1, v, 1, NPU_LANES, e);
    for (; v < chunk->vectors; v++)
        npu_deliver(chunk, 1, v, 1, npu_min(chunk->count - v * NPU_LANES, NPU_LANES), e);
}

/* Of each pixel, `count` channels in so many vectors from the `first` on. */
NPU_VECTOR void npu_finish_real_channels(const npu_chunk *given, int32_t first, int vectors,
                                         int32_t count, npu_ending e) {
    const npu_chunk chunk = *given;
    const npu_bounds bounds = chunk.band->p->bounds;
    const int scaled = chunk.band->packed->word != NPU_ONE_REAL;
    const ptrdiff_t channel = chunk.block->channel + first * NPU_LANES;
    const void *const residual = chunk.band->call->in[NPU_RESIDUAL];
    void *const out = chunk.band->call->out;
    const npu_ints *sums = chunk.sums + first;
    const npu_lookahead ahead = npu_lookahead_of(&chunk, channel, e);
    count = vectors > 1 ? NPU_LANES : count;
    for (ptrdiff_t i = chunk.pixels.begin; i < chunk.pixels.end; i++, sums += chunk.vectors) {
        if (vectors > 1) npu_look_ahead(&ahead, &chunk, i, e);
        NPU_UNROLLED(v, vectors) {
            const npu_reals scales = (npu_reals)npu_constant(&chunk, first + v, NPU_SCALE);
            const ptrdiff_t at = channel + v * NPU_LANES;
            npu_reals x = scaled ? npu_to_reals(sums[v]) * scales : (npu_reals)sums[v];
            NPU_OPAQUE(x); /* the product is rounded before the sum, whatever the flags */
            if (e.residual == NPU_F32)
                x += (npu_reals)npu_load_as(NPU_F32, residual, at + chunk.residuals[i], count);
            if (e.residual == NPU_F16)
                x += npu_load_f16((const npu_f16 *)residual + at + chunk.residuals[i], count);
            const npu_ints bounded = npu_bounded_reals(x, &bounds);
            if (e.output == NPU_F32)
                npu_store_as(NPU_F32, out, at + chunk.outputs[i], bounded, count);
            else
                npu_store_f16((npu_f16 *)out + at + chunk.outputs[i], (npu_reals)bounded, count);
        }
    }
}

NPU_INLINE npu_ending npu_ending_of(const npu_band *band) {
    const npu_product *p = band->p;
    const npu_ending e = {p->output.type,
                          band->call->in[NPU_RESIDUAL] ? p->residual.tensor.type : NPU_NO_RESIDUAL};
    return e;
}

NPU_OUTLINED void npu_finish_real_chunk(const npu_chunk *chunk) {
    const int32_t whole = chunk->count / NPU_LANES, rest = chunk->count % NPU_LANES;
    const npu_ending e = npu_ending_of(chunk->band);
    if (chunk->count == NPU_SLICE && e.output == NPU_F32 && e.residual != NPU_F16) {
        const npu_ending plain = {NPU_F32, NPU_NO_RESIDUAL}, added = {NPU_F32, NPU_F32};
        if (e.residual == NPU_F32)
            npu_finish_real_channels(chunk, 0, NPU_TILE_VECTORS, NPU_SLICE, added);
        else
            npu_finish_real_channels(chunk, 0, NPU_TILE_VECTORS, NPU_SLICE, plain);
        return;
    }
    for (int32_t v = 0; v < whole; v++) npu_finish_real_channels(chunk, v, 1, NPU_LANES, e);
    if (rest) npu_finish_real_channels(chunk, whole, 1, rest, e);
}

NPU_OUTLINED void npu_finish_int_chunk(const npu_chunk *chunk) {
    const npu_ending e = npu_ending_of(chunk->band);
    if (npu_holds_reals(&chunk->band->p->output)) {
        npu_finish_real_chunk(chunk);
        return;
    }
    if (!chunk->rescale) npu_rescale_chunk(chunk);
#define NPU_ENDING(output_type, residual_type)                                                     \
    if (e.output == output_type && e.residual == residual_type)                                    \
    npu_deliver_chunk(chunk, (npu_ending){output_type, residual_type})
    NPU_ENDING(NPU_I8, NPU_NO_RESIDUAL);
    NPU_ENDING(NPU_I8, NPU_I8);
    NPU_ENDING(NPU_I8, NPU_I16);
    NPU_ENDING(NPU_I16, NPU_NO_RESIDUAL);
    NPU_ENDING(NPU_I16, NPU_I8);
    NPU_ENDING(NPU_I16, NPU_I16);
}

#endif
