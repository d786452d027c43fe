#include "kernels/binary.h"
#include "vector/elementwise.h"

NPU_INLINE int npu_accepts_binary_real(const npu_binary *p) {
    return p->lhs.type == NPU_F32 && p->rhs.type == NPU_F32 && p->output.type == NPU_F32 &&
           npu_are_strips(&p->lhs, &p->output) && npu_is_strip(&p->rhs) &&
           (p->function <= NPU_DIV || p->function == NPU_PRELU);
}

NPU_STEP npu_ints npu_real_step(const void *state, npu_ints x_bits, npu_ints y_bits) {
    const npu_binary *p = state;
    const npu_reals x = (npu_reals)x_bits, y = (npu_reals)y_bits;
    switch (p->function) {
    case NPU_ADD: return npu_bounded_reals(x + y, &p->bounds);
    case NPU_SUB: return npu_bounded_reals(x - y, &p->bounds);
    case NPU_MUL: return npu_bounded_reals(x * y, &p->bounds);
    case NPU_DIV: return npu_bounded_reals(x / y, &p->bounds);
    default:
        return npu_bounded_reals((npu_reals)(((npu_ints)(x * y) & (x < 0)) | (x_bits & ~(x < 0))),
                                 &p->bounds);
    }
}

NPU_OUTLINED void npu_vector_binary_real(const npu_binary *given, const npu_call *call) {
    const npu_binary p = *given;
    npu_step_through(call, (npu_operands){&p.lhs, &p.rhs, &p.output}, npu_real_step, &p);
}
