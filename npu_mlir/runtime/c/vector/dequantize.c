#include "kernels/map.h"
#include "vector/stream.h"

NPU_INLINE int npu_accepts_dequantize(const npu_map *p) {
    return (p->input.type <= NPU_I32 || p->input.type == NPU_BOOL) &&
           npu_can_write_reals(&p->output);
}

NPU_VECTOR npu_ints npu_dequantized(const void *state, npu_ints x, npu_ints unused) {
    const npu_map *p = (const npu_map *)state;
    (void)unused;
    return (npu_ints)(npu_to_reals(x - p->input.zero_point) * p->scale);
}

NPU_STEP void npu_dequantize_step(const void *state, npu_ints *restrict to,
                                  const npu_stored *const from[], int32_t vectors) {
    const float scale = ((const npu_map *)state)->scale;
    const npu_stored *x = from[0];
    for (int32_t i = 0; i < vectors; i++) to[i] = (npu_ints)(npu_to_reals(x[i]) * scale);
}

NPU_OUTLINED void npu_vector_dequantize(const npu_map *p, const npu_call *call) {
    const npu_map local = *p; /* which no store can change */
    const npu_operands operands = {{&p->input}, &p->output, &p->bounds, npu_write_reals};
    if (!npu_stream(call, &operands, NPU_I8, NPU_F32, npu_dequantized, &local) &&
        !npu_stream(call, &operands, NPU_I16, NPU_F32, npu_dequantized, &local))
        npu_step_through(call, &operands, npu_dequantize_step, p);
}
