/* Sums, differences and products. */
#include "kernels/binary.h"
#include "mcu/real_elements.h"

NPU_TEMPLATE npu_reals npu_fcombine(npu_reals a, npu_reals b, int32_t function) {
    return function == NPU_MUL   ? npu_fmul(a, b)
           : function == NPU_ADD ? npu_fadd(a, b)
                                 : npu_fsub(a, b);
}

NPU_TEMPLATE void npu_mcu_binary_real(const npu_binary *p, const npu_call *call, int32_t traits) {
    const int32_t function = p->function;
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_elements a = npu_elements_of(call->in[0], &p->lhs, 4, y, x);
        const npu_elements b = npu_elements_of(call->in[1], &p->rhs, 4, y, x);
        NPU_STORE_REALS(c, n, call, p, y, x, traits,
                        npu_fcombine(npu_reals_at(a, c, n), npu_reals_at(b, c, n), function));
    }
}
