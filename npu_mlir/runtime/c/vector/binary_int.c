#include "kernels/binary.h"
#include "vector/rescale_values.h"
#include "vector/stream.h"
#include "vector/sum.h"

NPU_INLINE int npu_is_multiplication(const npu_binary *p) {
    return p->function == NPU_MUL || p->function == NPU_PRELU;
}

NPU_INLINE int npu_accepts_binary_int(const npu_binary *p) {
    const npu_alignment *a = &p->alignment;
    if (!npu_is_quantized(p->lhs.type) || !npu_is_quantized(p->rhs.type) ||
        !npu_can_write_ints(&p->output, &p->bounds) || p->function == NPU_DIV)
        return 0;
    if (npu_is_multiplication(p)) return npu_can_scale(a->output) && npu_can_scale(a->lhs);
    return npu_can_sum(a, npu_domain_of(&p->lhs), npu_domain_of(&p->rhs));
}

NPU_STEP void npu_multiply_step(const void *state, npu_ints *restrict to,
                                const npu_stored *const from[], int32_t vectors) {
    const npu_binary *p = (const npu_binary *)state;
    const npu_stored *x = from[0], *y = from[1];
    npu_ints positive[NPU_PIECE_VECTORS];
    for (int32_t i = 0; i < vectors; i++) to[i] = x[i] * y[i];
    npu_align_values(to, to, vectors, 0, p->alignment.output);
    if (p->function != NPU_PRELU) return;
    npu_align_values(positive, x, vectors, 0, p->alignment.lhs);
    for (int32_t i = 0; i < vectors; i++) to[i] = npu_where(x[i] < 0, to[i], positive[i]);
}

NPU_STEP void npu_aligned_step(const void *state, npu_ints *restrict to,
                               const npu_stored *const from[], int32_t vectors) {
    const npu_binary *p = (const npu_binary *)state;
    const npu_alignment *s = &p->alignment;
    const int32_t count = vectors * NPU_LANES;
    npu_ints lhs[NPU_PIECE_VECTORS], rhs[NPU_PIECE_VECTORS];
    npu_align_values(lhs, from[0], vectors, s->left_shift, s->lhs);
    npu_align_values(rhs, from[1], vectors, s->left_shift, s->rhs);
    const npu_i32 *a = (const npu_i32 *)lhs, *b = (const npu_i32 *)rhs;
    npu_i32 *results = (npu_i32 *)to;
    switch (p->function) {
        NPU_COMBINE(NPU_ADD, int32_t, x + y)
        NPU_COMBINE(NPU_SUB, int32_t, x - y)
        NPU_COMBINE(NPU_MAX, int32_t, npu_max(x, y))
        NPU_COMBINE(NPU_MIN, int32_t, npu_min(x, y))
        NPU_COMBINE(NPU_SQUARED_DIFFERENCE, int32_t, (x - y) * (x - y))
        NPU_COMPARISONS(int32_t)
    }
    if (p->function < NPU_EQUAL) npu_align_values(to, to, vectors, 0, s->output);
}

NPU_VECTOR npu_ints npu_int_product(const void *state, npu_ints x, npu_ints y) {
    const npu_rescaler *r = (const npu_rescaler *)state;
    return npu_rescale_by((x - r->lhs_zero) * (y - r->rhs_zero), r);
}

NPU_VECTOR int npu_stream_products(const npu_binary *p, const npu_call *call,
                                   const npu_operands *t) {
    const npu_rescaler r =
        npu_rescaler_for(p->alignment.output, p->lhs.zero_point, p->rhs.zero_point);
    return npu_stream(call, t, NPU_I8, NPU_I8, npu_int_product, &r) ||
           npu_stream(call, t, NPU_I16, NPU_I8, npu_int_product, &r) ||
           npu_stream(call, t, NPU_I16, NPU_I16, npu_int_product, &r);
}

NPU_VECTOR npu_ints npu_estimated_sum(const void *estimator, npu_ints x, npu_ints y) {
    npu_sum(&x, &y, 1, (const npu_estimator *)estimator);
    return x;
}

NPU_STEP void npu_estimated_step(const void *adder, npu_ints *restrict to,
                                 const npu_stored *const from[], int32_t vectors) {
    const npu_estimator estimator = npu_estimator_of((const npu_adder *)adder);
    const npu_stored *x = from[0], *y = from[1];
    for (int32_t i = 0; i < vectors; i++) to[i] = npu_estimated_sum(&estimator, x[i], y[i]);
}

/* The estimate takes and gives stored values, with their zero points. */
NPU_VECTOR void npu_add_by_estimates(const npu_binary *p, const npu_call *call) {
    const npu_adder adder =
        npu_adder_of(&p->alignment, npu_domain_of(&p->lhs), npu_domain_of(&p->rhs),
                     npu_domain_of(&p->output), p->function == NPU_SUB);
    const npu_estimator estimator = npu_estimator_of(&adder);
    const npu_tensor lhs = npu_as_stored(p->lhs), rhs = npu_as_stored(p->rhs);
    const npu_tensor output = npu_as_stored(p->output);
    const npu_operands operands = {{&lhs, &rhs}, &output, &p->bounds, npu_write_ints};
    if (!npu_stream(call, &operands, NPU_I8, NPU_I8, npu_estimated_sum, &estimator))
        npu_step_through(call, &operands, npu_estimated_step, &adder);
}

NPU_OUTLINED void npu_vector_binary_int(const npu_binary *p, const npu_call *call) {
    const npu_operands operands = {{&p->lhs, &p->rhs}, &p->output, &p->bounds, npu_write_ints};
    const int is_sum = p->function == NPU_ADD || p->function == NPU_SUB;
    if (is_sum && p->output.type == NPU_I8) /* an int16 estimate is in doubt more often */
        npu_add_by_estimates(p, call);
    else if (p->function != NPU_MUL || !npu_stream_products(p, call, &operands))
        npu_step_through(call, &operands,
                         npu_is_multiplication(p) ? npu_multiply_step : npu_aligned_step, p);
}
