/* One gather of words fetches both ends of each line. */
#include "kernels/map.h"
#include "vector/elementwise.h"

typedef struct {
    const npu_i16 *table;
    int32_t gap, bits;
} npu_interpolator;

NPU_INLINE int npu_accepts_interpolate(const npu_map *p) {
    return p->input.type == NPU_I16 && !p->input.zero_point && npu_is_quantized(p->output.type) &&
           npu_are_strips(&p->input, &p->output);
}

NPU_STEP npu_ints npu_interpolate_step(const void *state, npu_ints x, npu_ints unused) {
    const npu_interpolator *s = state;
    const npu_ints ends = npu_gather_pairs(s->table, (x + 32768) >> s->gap);
    const npu_ints first = (npu_ints)((npu_words)ends << 16) >> 16, part = x & ((1 << s->gap) - 1);
    (void)unused;
    return (first * (1 << s->gap) + ((ends >> 16) - first) * part + (1 << s->bits >> 1)) >> s->bits;
}

NPU_OUTLINED void npu_vector_interpolate(const npu_map *p, const npu_call *call) {
    const npu_interpolator s = {call->in[1], p->function,
                                p->function + (p->output.type == NPU_I16 ? 0 : 8)};
    npu_step_through(call, (npu_operands){&p->input, NULL, &p->output}, npu_interpolate_step, &s);
}
