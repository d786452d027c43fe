/* TFLite Micro's softmax, with the exponentials in a table. Entry d is exp(-d steps) in Q31;
 * int16 inputs have 256 more entries, for multiples of 256 steps. */
#include "kernels/line.h"

NPU_INLINE int32_t npu_table_exp(const npu_i32 *table, int32_t below) {
    return below < 256 ? table[below & 255]
                       : npu_high_product(table[below & 255], table[256 + (below >> 8)]);
}

/* 1 / (1 + x) for x in [0, 1), both Q31, by three steps of Newton's method in Q29. */
NPU_INLINE int32_t npu_one_over_one_plus(int32_t x) {
    const int32_t half = (int32_t)(((int64_t)x + INT32_MAX + 1) / 2);
    int32_t estimate = 1515870810 + npu_high_product(half, -1010580540);
    for (int step = 0; step < 3; step++)
        estimate += 4 * npu_high_product(estimate, (1 << 29) - npu_high_product(half, estimate));
    return npu_clamp(2 * (int64_t)estimate, INT32_MIN, INT32_MAX);
}

NPU_KERNEL void npu_softmax_int(const npu_line *p, const npu_call *call) {
    const npu_i32 *table = call->in[1];
    NPU_EACH_LINE(y, x, call, p->output) {
        int32_t values[NPU_RUN], largest = INT32_MIN, doublings = 0;
        int64_t total = 0; /* Q19 */
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_ints(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++) largest = npu_max(values[i], largest);
        }
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_ints(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++)
                total += npu_shift_right(npu_table_exp(table, largest - values[i]), 12);
        }
        while (total >> (20 + doublings) > 0) doublings++;
        const int32_t reciprocal =
            npu_one_over_one_plus((int32_t)((total * 4096 >> doublings) & INT32_MAX));
        /* A zero point at the least value gives the result one more bit. */
        const int32_t bits =
            doublings + (p->output.type == NPU_I16 ? 16 : 24) - (p->output.zero_point != 0);
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_ints(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++) {
                const int32_t share =
                    npu_high_product(reciprocal, npu_table_exp(table, largest - values[i]));
                values[i] = (int32_t)npu_shift_right(share, bits);
            }
            npu_finish_ints(call->out, &p->output, &p->bounds, values, run);
        }
    }
}
