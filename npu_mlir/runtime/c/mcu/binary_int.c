/* Sums, differences and products. */
#include "kernels/binary.h"
#include "mcu/elements.h"

NPU_TEMPLATE npu_ints npu_combine(npu_ints a, npu_ints b, int32_t function,
                                  const npu_alignment *s) {
    if (function == NPU_MUL) return npu_vrescale_by(npu_vmul(a, b), s->output);
    a = npu_vrescale_by(npu_vshl(a, s->left_shift), s->lhs);
    b = npu_vrescale_by(npu_vshl(b, s->left_shift), s->rhs);
    return npu_vrescale_by(function == NPU_ADD ? npu_vadd(a, b) : npu_vsub(a, b), s->output);
}

NPU_TEMPLATE void npu_mcu_binary_int(const npu_binary *p, const npu_call *call, int32_t traits) {
    const npu_range range = npu_range_of(&p->output, &p->bounds, traits);
    const npu_alignment s = p->alignment;
    const int32_t function = p->function;
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_elements a =
            npu_elements_of(call->in[0], &p->lhs, npu_size(traits, NPU_WIDE_INPUT), y, x);
        const npu_elements b =
            npu_elements_of(call->in[1], &p->rhs, npu_size(traits, NPU_WIDE_OTHER), y, x);
        NPU_STORE_PIXEL(
            c, n, call, p->output, y, x, traits,
            npu_vbound(npu_combine(npu_steps_at(a, c, n), npu_steps_at(b, c, n), function, &s),
                       range));
    }
}
