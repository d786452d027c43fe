#include "kernels/map.h"
#include "vector/rescale_values.h"
#include "vector/stream.h"

typedef uint8_t npu_unsigned_bytes __attribute__((vector_size(NPU_VECTOR_BYTES)));

NPU_INLINE int npu_accepts_requantize(const npu_map *p) {
    return npu_holds_narrow_ints(&p->input) && npu_can_write_ints(&p->output, &p->bounds) &&
           npu_can_scale(p->factor);
}

NPU_VECTOR npu_ints npu_requantized(const void *state, npu_ints x, npu_ints unused) {
    const npu_rescaler *r = (const npu_rescaler *)state;
    (void)unused;
    return npu_rescale_by(x - r->lhs_zero, r);
}

NPU_VECTOR int npu_stream_requantize(const npu_map *p, const npu_call *call,
                                     const npu_operands *t) {
    const npu_rescaler r = npu_rescaler_for(p->factor, p->input.zero_point, 0);
    return npu_stream(call, t, NPU_I8, NPU_I8, npu_requantized, &r) ||
           npu_stream(call, t, NPU_I16, NPU_I8, npu_requantized, &r) ||
           npu_stream(call, t, NPU_I16, NPU_I16, npu_requantized, &r);
}

NPU_STEP void npu_requantize_step(const void *state, npu_ints *restrict to,
                                  const npu_stored *const from[], int32_t vectors) {
    npu_align_values(to, from[0], vectors, 0, ((const npu_map *)state)->factor);
}

/* Whether both hold contiguous bytes, and the bounds let every input through, as from uint8 to
 * int8. */
NPU_INLINE int npu_only_moves_zero(const npu_map *p) {
    const npu_bounds input = npu_no_bounds(p->input.type);
    const int32_t move = p->output.zero_point - p->input.zero_point;
    return p->input.type <= NPU_U8 && p->output.type <= NPU_U8 && p->input.channel_stride == 1 &&
           p->output.channel_stride == 1 && input.low + move >= p->bounds.low &&
           input.high + move <= p->bounds.high;
}

NPU_VECTOR void npu_move_zero(const npu_map *p, const npu_call *call) {
    const uint8_t move = (uint8_t)(p->output.zero_point - p->input.zero_point);
    const int32_t first = call->channels.begin, end = call->channels.end, width = p->output.width;
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < width; x++) {
            const uint8_t *from = (const uint8_t *)call->in[0] + npu_index(&p->input, y, x, 0);
            uint8_t *to = (uint8_t *)call->out + npu_index(&p->output, y, x, 0);
            for (int32_t c = first; c < end; c += NPU_VECTOR_BYTES) {
                const int32_t count = npu_min(end - c, NPU_VECTOR_BYTES);
                const npu_unsigned_bytes bytes =
                    (npu_unsigned_bytes)npu_load_bytes(from + c, count);
                npu_store_bytes(to + c, (npu_ints)(bytes + move), count);
            }
        }
}

NPU_OUTLINED void npu_vector_requantize(const npu_map *p, const npu_call *call) {
    const npu_operands operands = {{&p->input}, &p->output, &p->bounds, npu_write_ints};
    const int scales = npu_changes_scale(p->factor);
    if (!scales && npu_only_moves_zero(p))
        npu_move_zero(p, call);
    else if (!scales || !npu_stream_requantize(p, call, &operands))
        npu_step_through(call, &operands, scales ? npu_requantize_step : NULL, p);
}
