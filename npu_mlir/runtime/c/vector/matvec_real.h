/* Float layers of a few pixels, straight from 2:4 weights. Blocks are called as in matvec.h. */
#ifndef NPU_VECTOR_MATVEC_REAL_H
#define NPU_VECTOR_MATVEC_REAL_H

#include "vector/matvec_ends.h"

/* The vectors are a constant. The run says which pixel and channels. */
NPU_VECTOR void npu_run_real_block(const npu_product *p, const npu_call *call,
                                   const npu_stored *block, const npu_f32 *x, npu_run run,
                                   int vectors) {
    const npu_matvec *m = (const npu_matvec *)call->in[NPU_WEIGHTS];
    const npu_stored *weights = block + NPU_MATVEC_CONSTANTS * vectors;
    npu_ints sums[NPU_MATVEC_VECTORS], places[NPU_MATVEC_VECTORS];
    NPU_UNROLLED(v, vectors) sums[v] = block[NPU_FIRST_SUMS * vectors + v];
    for (int32_t step = 0; step < m->steps; step++) {
        npu_fetch_ahead((const uint8_t *)weights, vectors * NPU_VECTOR_BYTES);
        NPU_UNROLLED(v, vectors) places[v] = *weights++;
        for (int group = 0; group < NPU_STEP_INPUTS / 4; group++, x += 4) {
            npu_fetch_ahead((const uint8_t *)weights, 2 * vectors * NPU_VECTOR_BYTES);
            NPU_UNROLLED(value, 2)
                NPU_UNROLLED(v, vectors) {
                    sums[v] = npu_dot_reals(sums[v], npu_pick_lanes(npu_load(x), places[v] & 3),
                                            *weights++);
                    places[v] >>= 2;
                }
        }
    }
    NPU_UNROLLED(v, vectors) {
        const npu_run own = {run.y, run.x, run.channel + v * NPU_LANES,
                             npu_min(run.count - v * NPU_LANES, NPU_LANES)};
        npu_deliver_reals(p, call, (npu_reals)sums[v], own);
    }
}

NPU_OUTLINED void npu_run_real_matvec(const npu_product *p, const npu_call *call) {
    const npu_matvec *m = (const npu_matvec *)call->in[NPU_WEIGHTS];
    const uint8_t *block = (const uint8_t *)m + NPU_MATVEC_HEADER;
    const int32_t last = npu_min(m->channels.end, call->channels.end), width = p->output.width;
    const int32_t pixels = (call->rows.end - call->rows.begin) * width;
    const ptrdiff_t length = m->steps * NPU_STEP_INPUTS;
    npu_f32 inputs[NPU_MOST_STEPS * NPU_STEP_INPUTS + NPU_LANES];
    for (int32_t i = 0; i < pixels; i++)
        npu_gather_window((int8_t *)(inputs + i * length), p, call, call->rows.begin + i / width,
                          i % width, 4);
    for (int32_t c = m->channels.begin, vectors; c < last;
         c += vectors * NPU_LANES, block += vectors * npu_block_bytes(m)) {
        vectors = npu_vectors_from(m, c);
        for (int32_t i = 0; c >= call->channels.begin && i < pixels; i++) {
            const npu_run run = {call->rows.begin + i / width, i % width, c, m->channels.end - c};
            if (vectors == 1)
                npu_run_real_block(p, call, (const npu_stored *)block, inputs + i * length, run, 1);
            else
                npu_run_real_block(p, call, (const npu_stored *)block, inputs + i * length, run,
                                   NPU_MATVEC_VECTORS);
        }
    }
}

#endif
