#include "kernels/map.h"
#include "vector/elementwise.h"
#include "vector/table.h"

NPU_INLINE int npu_accepts_sigmoid_int(const npu_map *p) {
    return p->input.type == NPU_I16 && p->output.type == NPU_I16 && !p->output.zero_point &&
           (p->function == 0 || p->function == 1);
}

typedef struct {
    const npu_i16 *knots;
    npu_factor factor;
    int32_t is_tanh;
} npu_curve;

NPU_STEP void npu_sigmoid_step(const void *state, npu_ints *restrict to,
                               const npu_stored *const from[], int32_t vectors) {
    const npu_curve s = *(const npu_curve *)state;
    const int32_t gap = s.is_tanh ? 8 : 9, bits = s.is_tanh ? 8 : 10, shift = s.factor.shift;
    const npu_ints level = npu_splat((s.is_tanh ? 32767 : 32766) << gap);
    const npu_stored *x = from[0];
    npu_ints positions[NPU_PIECE_VECTORS];
    for (int32_t i = 0; i < vectors; i++) {
        positions[i] = (x[i] * s.factor.multiplier + (1 << shift >> 1)) >> shift;
        const npu_words distance = (npu_words)npu_largest(positions[i], -positions[i]);
        to[i] = npu_least((npu_ints)(distance >> gap), npu_splat(254));
    }
    npu_look_up_words(to, vectors, s.knots, 2);
    for (int32_t i = 0; i < vectors; i++) {
        const npu_ints sign = positions[i] >> 31, distance = (positions[i] ^ sign) - sign;
        const npu_ints line = npu_where((npu_words)distance < 255u << gap,
                                        npu_along_line(to[i], distance, gap), level);
        to[i] = ((((line + (1 << bits >> 1)) >> bits) ^ sign) - sign) + (s.is_tanh ? 0 : 1 << 14);
    }
}

NPU_OUTLINED void npu_vector_sigmoid_int(const npu_map *p, const npu_call *call) {
    const npu_curve curve = {(const npu_i16 *)call->in[1], p->factor, p->function};
    const npu_bounds bounds = npu_no_bounds(NPU_I16);
    const npu_operands operands = {{&p->input}, &p->output, &bounds, npu_write_ints};
    npu_step_through(call, &operands, npu_sigmoid_step, &curve);
}
