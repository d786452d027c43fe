#include "kernels/binary_real.h"
#include "vector/stream.h"

NPU_INLINE int npu_accepts_binary_real(const npu_binary *p) {
    return npu_holds_reals(&p->lhs) && npu_holds_reals(&p->rhs) && npu_can_write_reals(&p->output);
}

NPU_VECTOR npu_ints npu_real_sum_or_product(const void *multiplies, npu_ints x, npu_ints y) {
    const npu_reals a = (npu_reals)x, b = (npu_reals)y;
    return (npu_ints)(*(const int *)multiplies ? a * b : a + b);
}

NPU_SCALAR_STEP void npu_binary_real_step(const void *state, npu_ints *restrict to,
                                          const npu_stored *const from[], int32_t vectors) {
    npu_combine_reals((npu_f32 *)to, (const npu_f32 *)from[0], (const npu_f32 *)from[1],
                      vectors * NPU_LANES, ((const npu_binary *)state)->function);
}

NPU_OUTLINED void npu_vector_binary_real(const npu_binary *p, const npu_call *call) {
    const npu_operands operands = {{&p->lhs, &p->rhs}, &p->output, &p->bounds, npu_write_reals};
    const int multiplies = p->function == NPU_MUL, is_cheap = multiplies || p->function == NPU_ADD;
    if (!is_cheap ||
        !npu_stream(call, &operands, NPU_F32, NPU_F32, npu_real_sum_or_product, &multiplies))
        npu_step_through(call, &operands, npu_binary_real_step, p);
}
