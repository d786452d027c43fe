#include "vector/resize.h"

NPU_INLINE int npu_accepts_resize_int(const npu_resize *p) {
    return npu_can_resize(p) && npu_is_quantized(p->input.type) &&
           npu_can_write_ints(&p->output, &p->bounds);
}

/* The sums have up to 36 bits, of which 20 are rounded off. */
NPU_VECTOR void npu_blend_int_taps(npu_ints *restrict to, const npu_ints *const rows[],
                                   const npu_i32 *weights, int32_t taps, int32_t zero,
                                   int32_t vectors) {
    for (int32_t i = 0; i < vectors; i++) {
        npu_longs even = {0}, odd = {0};
        for (int32_t tap = 0; tap < taps; tap++) {
            even += npu_even_products(rows[tap][i], npu_splat(weights[tap]));
            odd += npu_even_products(npu_odd_lanes(rows[tap][i]), npu_splat(weights[tap]));
        }
        even += (1 << 19) - (even >> 63), odd += (1 << 19) - (odd >> 63);
        to[i] = npu_high_halves(even << 12, odd << 12) - zero;
    }
}

NPU_STEP void npu_blend_ints(npu_ints *restrict to, const npu_ints *const rows[],
                             const npu_i32 *weights, const npu_resize *p, int32_t vectors) {
    if (p->row_taps == 2)
        npu_blend_int_taps(to, rows, weights, 2, p->input.zero_point, vectors);
    else
        npu_blend_int_taps(to, rows, weights, p->row_taps, p->input.zero_point, vectors);
}

NPU_OUTLINED void npu_vector_resize_int(const npu_resize *p, const npu_call *call) {
    npu_resize_by(p, call, npu_blend_ints, npu_write_ints);
}
