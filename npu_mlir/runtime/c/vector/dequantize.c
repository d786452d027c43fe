#include "kernels/map.h"
#include "vector/elementwise.h"

NPU_INLINE int npu_accepts_dequantize(const npu_map *p) {
    return npu_is_narrow(&p->input) && p->output.type == NPU_F32 &&
           npu_are_strips(&p->input, &p->output);
}

NPU_STEP npu_ints npu_dequantize_step(const void *state, npu_ints x, npu_ints unused) {
    const npu_map *p = state;
    (void)unused;
    return npu_bounded_reals(npu_to_reals(x - p->input.zero_point) * p->scale, &p->bounds);
}

NPU_OUTLINED void npu_vector_dequantize(const npu_map *given, const npu_call *call) {
    const npu_map p = *given;
    npu_step_through(call, (npu_operands){&p.input, NULL, &p.output}, npu_dequantize_step, &p);
}
