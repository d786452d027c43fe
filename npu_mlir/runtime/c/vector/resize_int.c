/* Doubles hold the sums, of up to 36 bits, exactly. */
#include "vector/doubles.h"
#include "vector/resize.h"

NPU_INLINE int npu_accepts_resize_int(const npu_resize *p) {
    return npu_can_resize(p) && npu_is_quantized(p->input.type) && npu_is_quantized(p->output.type);
}

NPU_STEP npu_ints npu_blend_ints(const npu_resize *p, const npu_call *call,
                                 const npu_column *column, int32_t y) {
    const npu_i32 *down = call->in[NPU_ROW_WEIGHTS];
    npu_doubles sums = npu_splat_double(0);
    for (int32_t r = y * p->row_taps; r < (y + 1) * p->row_taps; r++) {
        npu_ints across = {0};
        for (int32_t tap = 0; tap < p->column_taps; tap++)
            across += npu_load_tap(p, call, column, r, tap) * column->weights[tap];
        sums = npu_accumulate(sums, across, 0, down[r]);
    }
    const npu_ints halves = npu_truncated(sums, 1.0 / (1 << 19));
    const npu_ints rounded = (halves + 1 + (halves < 0)) >> 1;
    return npu_bounded_ints(rounded - p->input.zero_point, p->output.zero_point, &p->bounds);
}

NPU_OUTLINED void npu_vector_resize_int(const npu_resize *given, const npu_call *call) {
    const npu_resize p = *given;
    npu_resize_by(&p, call, npu_blend_ints);
}
