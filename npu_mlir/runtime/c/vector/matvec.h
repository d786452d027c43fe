/* Layers of a few pixels, straight from weights of 8 bits, 4 bits or 2:4. Of the blocks, a call
 * computes those that start within its channels. */
#ifndef NPU_VECTOR_MATVEC_H
#define NPU_VECTOR_MATVEC_H

#include "vector/across.h"
#include "vector/matvec_ends.h"
#include "vector/matvec_steps.h"
#include "vector/packed.h"

/* The sums of one pixel for one block. The run says which. */
typedef void npu_block_ending(const npu_product *p, const npu_call *call, npu_ints *sums,
                              const npu_stored *constants, int32_t vectors, npu_run run);

/* Brings a gathered window, from step `first` on, into the form that its weights meet. */
NPU_VECTOR void npu_prepare_window(npu_staged_inputs *x, const npu_matvec *m, int32_t first) {
    int8_t *values = x->values + first * NPU_STEP_INPUTS;
    const int32_t length = m->steps * NPU_STEP_INPUTS;
    npu_ints sums = {0};
    if (m->form == NPU_CODE_STEPS || m->form == NPU_SCALED_STEPS) {
        for (int32_t step = 0; step < m->steps; step++, sums = npu_splat(0)) {
            NPU_UNROLLED(i, NPU_STEP_INPUTS / NPU_LANES)
                sums += npu_load_i8(values + step * NPU_STEP_INPUTS + i * NPU_LANES, NPU_LANES);
            x->starts[first + step] = -8 * npu_lane_total(sums);
        }
        return;
    }
    for (int32_t i = 0; i < length; i += NPU_VECTOR_BYTES) {
        const npu_bytes bytes =
            (npu_bytes)npu_load_bytes(values + i, npu_min(length - i, NPU_VECTOR_BYTES));
        const npu_bytes signs = (npu_bytes)(bytes < 0);
        if (NPU_HAS_BYTE_DOT) npu_store(values + i, (npu_ints)(bytes ^ (int8_t)NPU_BYTE_OFFSET));
        if (!NPU_HAS_BYTE_PAIRS) continue;
        const npu_ints magnitudes = (npu_ints)((bytes ^ signs) - signs);
        npu_store(values + i, magnitudes);
        npu_store(x->signs + first * NPU_STEP_INPUTS + i, (npu_ints)signs);
        sums = npu_dot_of_bytes(sums, magnitudes, (npu_ints)signs);
    }
    if (NPU_HAS_BYTE_PAIRS) x->starts[first] = -npu_lane_total(sums);
}

/* From rescaled sums to the output, for `count` channels that start at the run's. */
NPU_VECTOR void npu_deliver_steps(const npu_product *p, const npu_call *call, npu_ints x,
                                  npu_run run) {
    const npu_matvec *m = (const npu_matvec *)call->in[NPU_WEIGHTS];
    x = npu_between(x + m->goal.zero_point, npu_splat(m->goal.low), npu_splat(m->goal.high));
    if (call->in[NPU_RESIDUAL]) {
        const npu_tensor *t = &p->residual.tensor;
        const npu_estimator estimator = npu_estimator_of(&m->adder);
        const npu_ints y = npu_load_as(t->type, call->in[NPU_RESIDUAL],
                                       npu_index(t, run.y, run.x, run.channel), run.count);
        npu_sum(&x, &y, 1, &estimator);
        x = npu_between(x, npu_splat(p->bounds.low), npu_splat(p->bounds.high));
    }
    npu_store_as(p->output.type, call->out, npu_index(&p->output, run.y, run.x, run.channel), x,
                 run.count);
}

NPU_VECTOR void npu_rescale_block(npu_ints *sums, const npu_stored *constants, int32_t vectors,
                                  int kind) {
    for (int32_t v = 0; v < vectors; v++) {
        const npu_scaler scaler = npu_scaler_of(constants[NPU_SUM_FACTORS * vectors + v],
                                                constants[NPU_SUM_SHIFTS * vectors + v], 0);
        sums[v] = npu_scale(sums[v], &scaler, kind);
    }
}

/* The ending of a convolution. */
NPU_OUTLINED void npu_end_block(const npu_product *p, const npu_call *call, npu_ints *sums,
                                const npu_stored *constants, int32_t vectors, npu_run run) {
    const npu_matvec *m = (const npu_matvec *)call->in[NPU_WEIGHTS];
    const int by_float = p->rounding == NPU_ROUND_FLOAT;
    if (!by_float && m->rescale == NPU_TIES_UP)
        npu_rescale_block(sums, constants, vectors, NPU_TIES_UP);
    if (!by_float && m->rescale != NPU_TIES_UP)
        npu_rescale_block(sums, constants, vectors, NPU_ANY_FACTOR);
    if (!by_float && run.count == NPU_MATVEC_VECTORS * NPU_LANES && npu_ends_in_bytes(p, call)) {
        int8_t *to = (int8_t *)call->out + npu_index(&p->output, run.y, run.x, run.channel);
        NPU_UNROLLED(v, NPU_MATVEC_VECTORS) sums[v] += m->goal.zero_point;
        for (int v = 0; v < NPU_MATVEC_VECTORS; v += NPU_TILE_VECTORS)
            npu_store_all_i8(to + v * NPU_LANES, sums + v);
        return;
    }
    for (int32_t v = 0, left = run.count; left > 0;
         v++, left -= NPU_LANES, run.channel += NPU_LANES) {
        run.count = npu_min(left, NPU_LANES);
        if (!by_float) {
            npu_deliver_steps(p, call, sums[v], run);
            continue;
        }
        const npu_reals x =
            npu_to_reals(sums[v]) * (npu_reals)constants[NPU_SUM_FACTORS * vectors + v];
        if (p->output.type == NPU_F32)
            npu_deliver_reals(p, call, x, run);
        else
            npu_deliver_steps(p, call, npu_round_reals(x), run);
    }
}

/* Of the pixels from `first` up to `end`: a whole tile, or else one. Returns how many. */
NPU_VECTOR int32_t npu_sum_pixels(npu_block_sums sums[], const npu_matvec *m,
                                  const npu_stored *block, const npu_staged_inputs *x,
                                  int32_t first, int32_t end, int32_t vectors) {
    if (vectors == 1) {
        npu_sum_block(sums, m, block, x, first * m->steps, 1, 1);
        return 1;
    }
    if (end - first < NPU_MATVEC_PIXELS) {
        npu_sum_block(sums, m, block, x, first * m->steps, 1, NPU_MATVEC_VECTORS);
        return 1;
    }
    npu_sum_block(sums, m, block, x, first * m->steps, NPU_MATVEC_PIXELS, NPU_MATVEC_VECTORS);
    return NPU_MATVEC_PIXELS;
}

NPU_OUTLINED void npu_run_matvec(const npu_product *p, const npu_call *call,
                                 npu_block_ending *end) {
    const npu_matvec *m = (const npu_matvec *)call->in[NPU_WEIGHTS];
    const uint8_t *block = (const uint8_t *)m + NPU_MATVEC_HEADER;
    const int32_t last = npu_min(m->channels.end, call->channels.end);
    npu_staged_inputs inputs __attribute__((aligned(NPU_CACHE_LINE)));
    npu_run runs[NPU_MATVEC_PIXELS];
    int32_t pixels = 0;
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < p->output.width && pixels < NPU_MATVEC_PIXELS; x++, pixels++) {
            runs[pixels].y = y, runs[pixels].x = x;
            npu_gather_window(inputs.values + pixels * m->steps * NPU_STEP_INPUTS, p, call, y, x,
                              1);
            npu_prepare_window(&inputs, m, pixels * m->steps);
        }
    for (int32_t c = m->channels.begin, vectors; c < last;
         c += vectors * NPU_LANES, block += vectors * npu_block_bytes(m)) {
        vectors = npu_vectors_from(m, c);
        const int32_t count = npu_min(m->channels.end - c, vectors * NPU_LANES);
        for (int32_t i = 0; c >= call->channels.begin && i < pixels;) {
            npu_block_sums sums[NPU_MATVEC_PIXELS];
            const int32_t done =
                npu_sum_pixels(sums, m, (const npu_stored *)block, &inputs, i, pixels, vectors);
            for (int32_t k = 0; k < done; k++, i++)
                end(p, call, sums[k], (const npu_stored *)block, vectors,
                    (npu_run){runs[i].y, runs[i].x, c, count});
        }
    }
}

#endif
