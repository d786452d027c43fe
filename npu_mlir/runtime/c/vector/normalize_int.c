#include "kernels/deviation.h"
#include "vector/across.h"
#include "vector/doubles.h"
#include "vector/rescale_values.h"

NPU_INLINE int npu_accepts_normalize_int(const npu_line *p) {
    return npu_is_int_line(p) && npu_can_scale(p->factor);
}

NPU_OUTLINED void npu_vector_normalize_int(const npu_line *p, const npu_call *call) {
    const int32_t vectors = npu_vectors_for(p->input.channels), one = npu_widened_step(p);
    npu_ints results[NPU_LINE_VECTORS];
    NPU_EACH_LINE(y, x, call, p->output) {
        const npu_stored *values = npu_read_line(results, p, call, y, x);
        npu_ints totals = {0};
        npu_longs squares = {0};
        for (int32_t i = 0; i < vectors; i++) totals += values[i] & npu_inside_line(p, i);
        const int32_t mean = (int32_t)npu_divide(npu_int_total(totals) * one, p->input.channels);
        for (int32_t i = 0; i < vectors; i++) {
            const npu_ints even = results[i] = (values[i] * one - mean) & npu_inside_line(p, i);
            const npu_ints odd = npu_odd_lanes(even);
            squares += npu_even_products(even, even) + npu_even_products(odd, odd);
        }
        const int32_t sigma = (int32_t)npu_sigma_of(p, npu_long_total(squares));
        for (int32_t i = 0; i < vectors; i++)
            results[i] = npu_divide_all(results[i], 1 << 20, sigma);
        npu_align_values(results, results, vectors, 0, p->factor);
        const npu_grid line = npu_line_at(&p->output, call->out, y, x);
        npu_write_ints(&line, results, &p->bounds);
    }
}
