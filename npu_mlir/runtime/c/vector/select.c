#include "kernels/choice.h"
#include "vector/elementwise.h"

NPU_INLINE int npu_accepts_select(const npu_choice *p) {
    return p->condition.type == NPU_BOOL && npu_type_size(p->output.type) <= 4;
}

NPU_INLINE npu_tensor npu_as_bits(npu_tensor t) {
    t.type = npu_type_of_size(npu_type_size(t.type));
    return npu_as_stored(t);
}

NPU_STEP void npu_select_step(const void *unused, npu_ints *restrict to,
                              const npu_stored *const from[], int32_t vectors) {
    (void)unused;
    for (int32_t i = 0; i < vectors; i++)
        to[i] = npu_where(from[0][i] != 0, from[1][i], from[2][i]);
}

NPU_OUTLINED void npu_vector_select(const npu_choice *p, const npu_call *call) {
    const npu_tensor chosen = npu_as_bits(p->chosen), otherwise = npu_as_bits(p->otherwise);
    const npu_tensor output = npu_as_bits(p->output);
    const npu_bounds bounds = npu_no_bounds(output.type);
    const npu_operands operands = {
        {&p->condition, &chosen, &otherwise}, &output, &bounds, npu_write_ints};
    npu_step_through(call, &operands, npu_select_step, NULL);
}
