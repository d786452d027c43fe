#include "vector/resize.h"

NPU_INLINE int npu_accepts_resize_real(const npu_resize *p) {
    return npu_can_resize(p) && p->input.type == NPU_F32 && p->output.type == NPU_F32;
}

NPU_STEP npu_ints npu_blend_reals(const npu_resize *p, const npu_call *call,
                                  const npu_column *column, int32_t y) {
    const npu_f32 *down = call->in[NPU_ROW_WEIGHTS];
    npu_reals sums = {0};
    for (int32_t r = y * p->row_taps; r < (y + 1) * p->row_taps; r++)
        for (int32_t tap = 0; tap < p->column_taps; tap++) {
            npu_reals term = (npu_reals)npu_load_tap(p, call, column, r, tap) *
                             (down[r] * (npu_reals)column->weights[tap]);
            NPU_OPAQUE(term);
            sums += term;
        }
    return npu_bounded_reals(sums, &p->bounds);
}

NPU_OUTLINED void npu_vector_resize_real(const npu_resize *given, const npu_call *call) {
    const npu_resize p = *given;
    npu_resize_by(&p, call, npu_blend_reals);
}
