#include "kernels/unary.h"
#include "vector/elementwise.h"

NPU_INLINE int npu_accepts_unary_real(const npu_map *p) {
    return npu_holds_reals(&p->input) && npu_can_write_reals(&p->output);
}

NPU_SCALAR_STEP void npu_unary_step(const void *state, npu_ints *restrict to,
                                    const npu_stored *const from[], int32_t vectors) {
    const npu_map *p = (const npu_map *)state;
    npu_apply((npu_f32 *)to, (const npu_f32 *)from[0], vectors * NPU_LANES, p->function, p->scale);
}

NPU_OUTLINED void npu_vector_unary_real(const npu_map *p, const npu_call *call) {
    const npu_operands operands = {{&p->input}, &p->output, &p->bounds, npu_write_reals};
    npu_step_through(call, &operands, npu_unary_step, p);
}
