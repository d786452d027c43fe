/* What follows the sums of a chunk: the rescale, the residual, the bounds and the store. */
#ifndef NPU_VECTOR_FINISH_H
#define NPU_VECTOR_FINISH_H

#include "vector/band.h"
#include "vector/elements.h"
#include "vector/floored.h"

enum { NPU_NO_RESIDUAL = -1 };
enum { NPU_BY_FLOAT = NPU_ANY_FACTOR + 1, NPU_FLOORED };

/* Constant in the common cases, which so get loops without tests. */
typedef struct {
    int32_t rescale;          /* one of the kinds above, or of npu_scale */
    int32_t output, residual; /* types */
} npu_ending;

typedef struct {
    npu_reals scales;
    npu_scaler scaler;
#if NPU_HAS_FLOORED_FMA
    npu_floorer floorer;
#endif
    npu_ints included; /* the zero point, if the floored rescale adds it */
} npu_rescaler;

NPU_VECTOR npu_rescaler npu_rescaler_of(const npu_chunk *chunk, int32_t v, npu_ending e) {
    const npu_product *p = chunk->band->p;
    const npu_ints factors = npu_constant(chunk, v, NPU_SCALE);
    npu_rescaler r;
    r.scales = (npu_reals)factors;
    r.scaler = npu_scaler_of(factors, npu_constant(chunk, v, NPU_SHIFT), p->input.type == NPU_I16);
    r.included = npu_splat(e.residual == NPU_NO_RESIDUAL ? p->output.zero_point : 0);
#if NPU_HAS_FLOORED_FMA
    r.floorer = npu_floorer_at(chunk->data + v * NPU_CONSTANTS);
#endif
    return r;
}

NPU_VECTOR npu_ints npu_rescaled(npu_ints sums, const npu_rescaler *r, int32_t kind) {
#if NPU_HAS_FLOORED_FMA
    if (kind == NPU_FLOORED) return npu_floored(sums, &r->floorer, 1) - r->included;
#endif
    if (kind == NPU_BY_FLOAT) return npu_round_reals(npu_to_reals(sums) * r->scales);
    return npu_scale(sums, &r->scaler, kind);
}

NPU_VECTOR void npu_finish_int_vector(const npu_chunk *chunk, int32_t v, int32_t count,
                                      npu_ending e) {
    const npu_band *band = chunk->band;
    const npu_product *p = band->p;
    const npu_residual *r = &p->residual;
    const npu_rescaler rescaler = npu_rescaler_of(chunk, v, e);
    const npu_ints zero = npu_splat(p->output.zero_point),
                   their_zero = npu_splat(r->tensor.zero_point);
    const npu_ints low = p->bounds.low - zero, high = p->bounds.high - zero;
    const npu_ints own_low = npu_splat(r->low - r->zero_point),
                   own_high = npu_splat(r->high - r->zero_point);
    const npu_estimate estimate = band->packed->residual;
    const ptrdiff_t channel = chunk->block->channel + v * NPU_LANES, vectors = chunk->vectors;
    const npu_i32 *outputs = band->outputs, *residuals = band->residuals;
    const npu_ints *sums = chunk->sums + v;
    const void *residual = band->call->in[NPU_RESIDUAL];
    void *out = band->call->out;
    for (ptrdiff_t i = chunk->pixels.begin, end = chunk->pixels.end; i < end;
         i++, sums += vectors) {
        npu_ints x = npu_rescaled(*sums, &rescaler, e.rescale);
        if (e.residual != NPU_NO_RESIDUAL) {
            const npu_ints y = npu_load_as(e.residual, residual, channel + residuals[i], count);
            x = npu_sum(npu_between(x, own_low, own_high), y - their_zero, &r->alignment, estimate);
        }
        npu_store_as(e.output, out, channel + outputs[i], npu_between(x, low, high) + zero, count);
    }
}

NPU_VECTOR void npu_finish_real_vector(const npu_chunk *chunk, int32_t v, int32_t count,
                                       int scaled) {
    const npu_band *band = chunk->band;
    const npu_reals scales = (npu_reals)npu_constant(chunk, v, NPU_SCALE);
    const npu_bounds bounds = band->p->bounds;
    const ptrdiff_t channel = chunk->block->channel + v * NPU_LANES, vectors = chunk->vectors;
    const npu_i32 *outputs = band->outputs, *residuals = band->residuals;
    const npu_ints *sums = chunk->sums + v;
    const void *residual = band->call->in[NPU_RESIDUAL];
    void *out = band->call->out;
    for (ptrdiff_t i = chunk->pixels.begin, end = chunk->pixels.end; i < end;
         i++, sums += vectors) {
        npu_reals x = scaled ? npu_to_reals(*sums) * scales : (npu_reals)*sums;
        NPU_OPAQUE(x); /* the product is rounded before the sum, whatever the flags */
        if (residual) x += (npu_reals)npu_load_as(NPU_F32, residual, channel + residuals[i], count);
        npu_store_as(NPU_F32, out, channel + outputs[i], npu_bounded_reals(x, &bounds), count);
    }
}

NPU_VECTOR void npu_finish_reals_as(const npu_chunk *chunk, int scaled) {
    const int32_t whole = chunk->block->count / NPU_LANES, rest = chunk->block->count % NPU_LANES;
    for (int32_t v = 0; v < whole; v++) npu_finish_real_vector(chunk, v, NPU_LANES, scaled);
    if (rest) npu_finish_real_vector(chunk, whole, rest, scaled);
}

NPU_VECTOR void npu_finish_ints_as(const npu_chunk *chunk, int32_t rescale, int32_t output,
                                   int32_t residual) {
    const npu_ending ending = {rescale, output, residual};
    const int32_t whole = chunk->block->count / NPU_LANES, rest = chunk->block->count % NPU_LANES;
    for (int32_t v = 0; v < whole; v++) npu_finish_int_vector(chunk, v, NPU_LANES, ending);
    if (rest) npu_finish_int_vector(chunk, whole, rest, ending);
}

NPU_OUTLINED void npu_finish_real_chunk(const npu_chunk *chunk) {
    npu_finish_reals_as(chunk, 0);
}

NPU_OUTLINED void npu_finish_int_chunk(const npu_chunk *chunk) {
    const npu_product *p = chunk->band->p;
    const int32_t rescale = p->rounding == NPU_ROUND_FLOAT ? NPU_BY_FLOAT
                            : chunk->block->floored        ? NPU_FLOORED
                                                           : chunk->band->packed->rescale;
    const int32_t residual =
        chunk->band->call->in[NPU_RESIDUAL] ? p->residual.tensor.type : NPU_NO_RESIDUAL;
    const int32_t output = p->output.type;
    const int32_t usual = NPU_HAS_FLOORED_FMA ? NPU_FLOORED : (int)NPU_TIES_AWAY;
    if (output == NPU_F32)
        npu_finish_reals_as(chunk, 1);
    else if (output == NPU_I8 && residual == NPU_NO_RESIDUAL && rescale == NPU_TIES_UP)
        npu_finish_ints_as(chunk, NPU_TIES_UP, NPU_I8, NPU_NO_RESIDUAL);
    else if (output == NPU_I8 && residual == NPU_NO_RESIDUAL && rescale == usual)
        npu_finish_ints_as(chunk, usual, NPU_I8, NPU_NO_RESIDUAL);
    else if (output == NPU_I8 && residual == NPU_I8 && rescale == usual)
        npu_finish_ints_as(chunk, usual, NPU_I8, NPU_I8);
    else
        npu_finish_ints_as(chunk, rescale, output, residual);
}

#endif
