/* TFLite Micro's softmax, with the exponentials in a table. Entry d is exp(-d steps) in Q31;
 * int16 inputs have 256 more entries, for multiples of 256 steps. */
#include "kernels/shares.h"

NPU_INLINE int32_t npu_table_exp(const npu_i32 *table, int32_t below) {
    return below < 256 ? table[below & 255]
                       : npu_high_product(table[below & 255], table[256 + (below >> 8)]);
}

NPU_KERNEL void npu_softmax_int(const npu_line *p, const npu_call *call) {
    const npu_i32 *table = (const npu_i32 *)call->in[1];
    NPU_EACH_LINE(y, x, call, p->output) {
        int32_t values[NPU_RUN], largest = INT32_MIN;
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
        const npu_shares shares = npu_shares_of(total, &p->output);
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_ints(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++) {
                const int32_t share =
                    npu_high_product(shares.reciprocal, npu_table_exp(table, largest - values[i]));
                values[i] = (int32_t)npu_shift_right(share, shares.bits);
            }
            npu_finish_ints(call->out, &p->output, &p->bounds, values, run);
        }
    }
}
