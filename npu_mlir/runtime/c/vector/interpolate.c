/* One word of the table holds both ends of a line. */
#include "kernels/map.h"
#include "vector/stream.h"
#include "vector/table.h"

NPU_INLINE int npu_accepts_interpolate(const npu_map *p) {
    return p->input.type == NPU_I16 && !p->input.zero_point && npu_is_quantized(p->output.type);
}

typedef struct {
    const npu_i16 *table;
    int32_t gap, bits;
} npu_interpolator;

NPU_STEP void npu_interpolate_step(const void *state, npu_ints *restrict to,
                                   const npu_stored *const from[], int32_t vectors) {
    const npu_interpolator s = *(const npu_interpolator *)state;
    const npu_stored *x = from[0];
    for (int32_t i = 0; i < vectors; i++) to[i] = (x[i] + 32768) >> s.gap;
    npu_look_up_words(to, vectors, s.table, 2);
    for (int32_t i = 0; i < vectors; i++)
        to[i] = (npu_along_line(to[i], x[i], s.gap) + (1 << s.bits >> 1)) >> s.bits;
}

/* From int16 to int16 with no buffer of values. A line is one product with the ends' weights. */
NPU_VECTOR void npu_interpolate_shorts(npu_i16 *to, const npu_i16 *from, int32_t vectors,
                                       npu_interpolator s) {
    const npu_ints gap = npu_splat(s.gap), whole = npu_splat(1 << s.gap);
    npu_ints ends[NPU_PIECE_VECTORS];
    for (int32_t i = 0; i < vectors; i++)
        ends[i] = npu_load_i16(from + i * NPU_LANES, NPU_LANES) >> gap;
    npu_look_up_words(ends, vectors, s.table + (32768 >> s.gap), 2);
    for (int32_t i = 0; i < vectors; i++) {
        const npu_ints part = npu_load_i16(from + i * NPU_LANES, NPU_LANES) & (whole - 1);
        const npu_ints line = npu_dot_pairs(whole >> 1, ends[i], (part << 16) + whole - part);
        npu_store_i16(to + i * NPU_LANES, line >> gap, NPU_LANES);
    }
}

/* Returns 0 unless the channels are whole vectors of int16, and the weights fit int16 too. */
NPU_VECTOR int npu_stream_lines(const npu_map *p, const npu_call *call, npu_interpolator s) {
    const int32_t end = call->channels.end, piece = NPU_PIECE_VECTORS * NPU_LANES;
    if (!npu_can_stream(&p->input, NPU_I16) || !npu_can_stream(&p->output, NPU_I16)) return 0;
    if (s.gap > 14 || (end - call->channels.begin) % NPU_LANES) return 0;
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < p->output.width; x++)
            for (int32_t c = call->channels.begin; c < end; c += piece)
                npu_interpolate_shorts((npu_i16 *)call->out + npu_index(&p->output, y, x, c),
                                       (const npu_i16 *)call->in[0] + npu_index(&p->input, y, x, c),
                                       npu_min(piece, end - c) / NPU_LANES, s);
    return 1;
}

/* The table has the output's zero point in it. */
NPU_OUTLINED void npu_vector_interpolate(const npu_map *p, const npu_call *call) {
    const npu_interpolator s = {(const npu_i16 *)call->in[1], p->function,
                                p->function + (p->output.type == NPU_I16 ? 0 : 8)};
    if (npu_stream_lines(p, call, s)) return;
    const npu_tensor output = npu_as_stored(p->output);
    const npu_bounds bounds = npu_no_bounds(output.type);
    const npu_operands operands = {{&p->input}, &output, &bounds, npu_write_ints};
    npu_step_through(call, &operands, npu_interpolate_step, &s);
}
