/* What follows the sums of a dense layer on rounded tokens. */
#ifndef NPU_VECTOR_TOKEN_ENDING_H
#define NPU_VECTOR_TOKEN_ENDING_H

#include "kernels/token_product.h"
#include "vector/elements.h"
#include "vector/rescale.h"

/* Some tokens' sums, each token's in so many vectors, from `channel` on. */
typedef struct {
    const npu_ints *sums;
    const npu_stored *scales;
    npu_span tokens;
    int32_t channel, count, vectors;
} npu_token_sums;

/* Of so many vectors from the `first` on, the last holds `count` channels. */
NPU_VECTOR void npu_end_tokens_as(const npu_product *given, const npu_call *call, npu_token_sums t,
                                  int32_t first, int vectors, int32_t count, int32_t type) {
    const npu_tensor input = given->input, output = given->output, added = given->residual.tensor;
    const npu_bounds bounds = given->bounds;
    const int32_t channel = t.channel + first * NPU_LANES;
    const int8_t *const tokens = (const int8_t *)call->in[NPU_INPUT];
    const void *const residual = call->in[NPU_RESIDUAL];
    void *const out = call->out;
    const int is_bounded = !(bounds.real_low == -NPU_INFINITY && bounds.real_high == NPU_INFINITY);
    const npu_reals low = npu_to_reals(npu_splat(bounds.low - output.zero_point));
    const npu_reals high = npu_to_reals(npu_splat(bounds.high - output.zero_point));
    npu_reals scales[NPU_TILE_VECTORS], offsets[NPU_TILE_VECTORS];
#define NPU_COUNT_OF(v) ((v) + 1 < vectors ? NPU_LANES : count)
    NPU_UNROLLED(v, vectors) {
        scales[v] = (npu_reals)t.scales[first + v];
        offsets[v] = (npu_reals)npu_load_as(NPU_F32, call->in[NPU_TOKEN_OFFSETS],
                                            channel + v * NPU_LANES, NPU_COUNT_OF(v));
    }
    for (int32_t y = t.tokens.begin; y < t.tokens.end; y++, t.sums += t.vectors) {
        const float peak = npu_peak_of(tokens + npu_index(&input, y, 0, 0), input.channels);
        const ptrdiff_t at = npu_index(&output, y, 0, 0) + channel;
        const ptrdiff_t residual_at = npu_index(&added, y, 0, 0) + channel;
        npu_ints results[NPU_TILE_VECTORS];
        NPU_UNROLLED(v, vectors) {
            npu_reals x = npu_to_reals(t.sums[first + v]) * scales[v] * peak;
            NPU_OPAQUE(x); /* the product is rounded before the sum, whatever the flags */
            x += offsets[v];
            if (type == NPU_F32 && residual)
                x += (npu_reals)npu_load_as(NPU_F32, residual, residual_at + v * NPU_LANES,
                                            NPU_COUNT_OF(v));
            if (type == NPU_F32)
                results[v] = is_bounded ? npu_bounded_reals(x, &bounds) : (npu_ints)x;
            else
                results[v] = npu_nearest(npu_least_reals(npu_largest_reals(x, low), high)) +
                             output.zero_point;
        }
        if (type == NPU_I8 && vectors == NPU_TILE_VECTORS)
            npu_store_all_i8((int8_t *)out + at, results);
        else
            NPU_UNROLLED(v, vectors)
                npu_store_as(type, out, at + v * NPU_LANES, results[v], NPU_COUNT_OF(v));
    }
}

NPU_VECTOR void npu_end_token_vectors(const npu_product *p, const npu_call *call, npu_token_sums t,
                                      int32_t type) {
    int32_t v = 0;
    for (; (v + NPU_TILE_VECTORS) * NPU_LANES <= t.count; v += NPU_TILE_VECTORS)
        npu_end_tokens_as(p, call, t, v, NPU_TILE_VECTORS, NPU_LANES, type);
    for (; v * NPU_LANES < t.count; v++)
        npu_end_tokens_as(p, call, t, v, 1, npu_min(t.count - v * NPU_LANES, NPU_LANES), type);
}

NPU_OUTLINED void npu_end_tokens(const npu_product *p, const npu_call *call,
                                 const npu_token_sums *t) {
    switch (p->output.type) {
    case NPU_I8: npu_end_token_vectors(p, call, *t, NPU_I8); break;
    case NPU_I16: npu_end_token_vectors(p, call, *t, NPU_I16); break;
    default: npu_end_token_vectors(p, call, *t, NPU_F32);
    }
}

#endif
