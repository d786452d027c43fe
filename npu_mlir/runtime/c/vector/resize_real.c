#include "vector/resize.h"

NPU_INLINE int npu_accepts_resize_real(const npu_resize *p) {
    return npu_can_resize(p) && npu_holds_reals(&p->input) && npu_holds_reals(&p->output);
}

NPU_STEP void npu_blend_reals(npu_ints *restrict to, const npu_ints *const rows[],
                              const npu_i32 *weights, const npu_resize *p, int32_t vectors) {
    for (int32_t tap = 0; tap < p->row_taps; tap++) {
        const npu_ints *row = rows[tap], weight = npu_splat(weights[tap]);
        for (int32_t i = 0; i < vectors; i++)
            to[i] = npu_dot_reals(tap ? to[i] : npu_splat(0), row[i], weight);
    }
}

NPU_OUTLINED void npu_vector_resize_real(const npu_resize *p, const npu_call *call) {
    npu_resize_by(p, call, npu_blend_reals, npu_write_reals);
}
