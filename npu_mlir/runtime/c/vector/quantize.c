#include "kernels/map.h"
#include "vector/steps.h"
#include "vector/stream.h"

NPU_INLINE int npu_accepts_quantize(const npu_map *p) {
    return npu_holds_reals(&p->input) && npu_can_write_ints(&p->output, &p->bounds) &&
           npu_can_count_steps(p->scale);
}

NPU_VECTOR npu_ints npu_quantized(const void *stepper, npu_ints x, npu_ints unused) {
    (void)unused;
    return npu_count_steps((npu_reals)x, (const npu_stepper *)stepper);
}

NPU_STEP void npu_quantize_step(const void *state, npu_ints *restrict to,
                                const npu_stored *const from[], int32_t vectors) {
    const npu_map *p = (const npu_map *)state;
    const npu_stepper stepper = npu_stepper_for(p->scale, p->function);
    for (int32_t i = 0; i < vectors; i++)
        to[i] = npu_count_steps((npu_reals)npu_load(from[0] + i), &stepper);
}

NPU_OUTLINED void npu_vector_quantize(const npu_map *p, const npu_call *call) {
    const npu_operands operands = {{&p->input}, &p->output, &p->bounds, npu_write_ints};
    const npu_stepper stepper = npu_stepper_for(p->scale, p->function);
    if (!npu_stream(call, &operands, NPU_F32, NPU_I8, npu_quantized, &stepper) &&
        !npu_stream(call, &operands, NPU_F32, NPU_I16, npu_quantized, &stepper))
        npu_step_through(call, &operands, npu_quantize_step, p);
}
