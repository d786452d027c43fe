#include "kernels/map.h"
#include "vector/elementwise.h"
#include "vector/rescale.h"

typedef struct {
    npu_map p;
    npu_scaler scaler;
    int scales;
} npu_requantizer;

NPU_INLINE int npu_accepts_requantize(const npu_map *p) {
    return npu_is_narrow(&p->input) && npu_is_narrow(&p->output) &&
           npu_are_strips(&p->input, &p->output) && npu_can_scale(p->factor);
}

NPU_STEP npu_ints npu_requantize_step(const void *state, npu_ints x, npu_ints unused) {
    const npu_requantizer *r = state;
    (void)unused;
    x -= r->p.input.zero_point;
    if (r->scales) x = npu_scale(x, &r->scaler, NPU_ANY_FACTOR);
    return npu_bounded_ints(x, r->p.output.zero_point, &r->p.bounds);
}

NPU_OUTLINED void npu_vector_requantize(const npu_map *p, const npu_call *call) {
    const int scales = p->factor.multiplier && npu_factor_value(p->factor) != 1;
    const npu_requantizer r = {*p, npu_scaler_for(p->factor), scales};
    npu_step_through(call, (npu_operands){&p->input, NULL, &p->output}, npu_requantize_step, &r);
}
