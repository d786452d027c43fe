#include "npu_math.h"
#include "vector/across.h"
#include "vector/doubles.h"

NPU_INLINE int npu_accepts_normalize_real(const npu_line *p) {
    return npu_is_real_line(p);
}

NPU_VECTOR double npu_mean_of(const npu_stored *values, const npu_line *p) {
    npu_doubles totals = npu_splat_double(0);
    for (int32_t i = 0; i < npu_vectors_for(p->input.channels); i++)
        totals = npu_accumulate(totals, values[i] & npu_inside_line(p, i), 1, 1);
    const npu_half_doubles both = totals.halves[0] + totals.halves[1];
    double total = 0;
    NPU_UNROLLED(i, NPU_LANES / 2) total += both[i];
    return total / p->input.channels;
}

/* The mean is taken off as two floats, or a large one would blur small deviations. */
NPU_OUTLINED void npu_vector_normalize_real(const npu_line *p, const npu_call *call) {
    const int32_t vectors = npu_vectors_for(p->input.channels);
    npu_ints results[NPU_LINE_VECTORS];
    NPU_EACH_LINE(y, x, call, p->output) {
        const npu_stored *values = npu_read_line(results, p, call, y, x);
        const double mean = npu_mean_of(values, p);
        const float high = (float)mean, low = (float)(mean - high);
        npu_reals squares = {0};
        for (int32_t i = 0; i < vectors; i++) {
            results[i] = (npu_ints)((npu_reals)values[i] - high - low) & npu_inside_line(p, i);
            squares = npu_fma((npu_reals)results[i], (npu_reals)results[i], squares);
        }
        const float gain =
            1 / npu_sqrt(npu_real_total(squares)[0] / (float)p->input.channels + p->real);
        for (int32_t i = 0; i < vectors; i++) results[i] = (npu_ints)((npu_reals)results[i] * gain);
        const npu_grid line = npu_line_at(&p->output, call->out, y, x);
        npu_write_reals(&line, results, &p->bounds);
    }
}
