#include "kernels/map.h"
#include "vector/elementwise.h"
#include "vector/rescale.h"

NPU_INLINE int npu_accepts_quantize(const npu_map *p) {
    return p->input.type == NPU_F32 && npu_is_narrow(&p->output) &&
           npu_are_strips(&p->input, &p->output);
}

NPU_STEP npu_ints npu_quantize_step(const void *state, npu_ints x, npu_ints unused) {
    const npu_map *p = state;
    (void)unused;
    const npu_reals exact = (npu_reals)x / p->scale;
    npu_ints steps = npu_round_reals(exact);
    if (p->function) { /* ties away from zero; a true comparison is -1 */
        const npu_reals rest = exact - __builtin_convertvector(steps, npu_reals);
        steps += ((exact < 0.0f) & (rest == -0.5f)) - ((exact > 0.0f) & (rest == 0.5f));
    }
    return npu_bounded_ints(steps, p->output.zero_point, &p->bounds);
}

NPU_OUTLINED void npu_vector_quantize(const npu_map *given, const npu_call *call) {
    const npu_map p = *given;
    npu_step_through(call, (npu_operands){&p.input, NULL, &p.output}, npu_quantize_step, &p);
}
