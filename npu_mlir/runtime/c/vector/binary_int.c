#include "kernels/binary.h"
#include "vector/elementwise.h"
#include "vector/sum.h"

typedef struct {
    npu_binary p;
    npu_estimator estimator;
    npu_scaler output, lhs;
} npu_combiner;

NPU_INLINE int npu_accepts_binary_int(const npu_binary *p) {
    const npu_alignment *a = &p->alignment;
    if (!npu_is_quantized(p->lhs.type) || !npu_is_quantized(p->rhs.type) ||
        !npu_is_quantized(p->output.type))
        return 0;
    if (!npu_are_strips(&p->lhs, &p->output) || !npu_is_strip(&p->rhs)) return 0;
    if (p->function == NPU_ADD || p->function == NPU_SUB)
        return npu_can_sum(a, npu_domain_of(&p->lhs), npu_domain_of(&p->rhs));
    return (p->function == NPU_MUL || p->function == NPU_PRELU) && npu_can_scale(a->output) &&
           npu_can_scale(a->lhs);
}

NPU_STEP npu_ints npu_add_step(const void *state, npu_ints x, npu_ints y) {
    const npu_combiner *c = state;
    npu_sum(&x, &y, 1, &c->estimator);
    return npu_bounded_ints(x, 0, &c->p.bounds);
}

NPU_STEP npu_ints npu_multiply_step(const void *state, npu_ints x, npu_ints y) {
    const npu_combiner *c = state;
    x -= c->p.lhs.zero_point;
    npu_ints result = npu_scale(x * (y - c->p.rhs.zero_point), &c->output, NPU_ANY_FACTOR);
    if (c->p.function == NPU_PRELU)
        result = (result & (x < 0)) | (npu_scale(x, &c->lhs, NPU_ANY_FACTOR) & (x >= 0));
    return npu_bounded_ints(result, c->p.output.zero_point, &c->p.bounds);
}

NPU_OUTLINED void npu_vector_binary_int(const npu_binary *p, const npu_call *call) {
    const npu_operands operands = {&p->lhs, &p->rhs, &p->output};
    npu_combiner c = {.p = *p};
    if (p->function == NPU_ADD || p->function == NPU_SUB) {
        const npu_adder adder =
            npu_adder_of(&p->alignment, npu_domain_of(&p->lhs), npu_domain_of(&p->rhs),
                         npu_domain_of(&p->output), p->function == NPU_SUB);
        c.estimator = npu_estimator_of(&adder);
        npu_step_through(call, operands, npu_add_step, &c);
        return;
    }
    c.output = npu_scaler_for(p->alignment.output);
    c.lhs = npu_scaler_for(p->alignment.lhs);
    npu_step_through(call, operands, npu_multiply_step, &c);
}
