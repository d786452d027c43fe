/* One word of the table holds both ends of a line. */
#include "kernels/map.h"
#include "vector/elementwise.h"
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

/* The table has the output's zero point in it. */
NPU_OUTLINED void npu_vector_interpolate(const npu_map *p, const npu_call *call) {
    const npu_interpolator s = {(const npu_i16 *)call->in[1], p->function,
                                p->function + (p->output.type == NPU_I16 ? 0 : 8)};
    const npu_tensor output = npu_as_stored(p->output);
    const npu_bounds bounds = npu_no_bounds(output.type);
    const npu_operands operands = {{&p->input}, &output, &bounds, npu_write_ints};
    npu_step_through(call, &operands, npu_interpolate_step, &s);
}
