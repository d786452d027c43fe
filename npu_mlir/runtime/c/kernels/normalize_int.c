/* Deviations from the mean are widened to 20 bits, and the normalized values are Q12. */
#include "kernels/line.h"

NPU_INLINE int64_t npu_whole_root(int64_t x) {
    int64_t root = 0;
    for (int64_t bit = (int64_t)1 << 30; bit; bit >>= 1)
        if ((root + bit) * (root + bit) <= x) root += bit;
    return root ? root : 1; /* it serves as a divisor */
}

NPU_KERNEL void npu_normalize_int(const npu_line *p, const npu_call *call) {
    const int64_t one = p->input.type == NPU_I16 ? 1 << 4 : 1 << 12;
    const int64_t epsilon = (int64_t)p->epsilon.multiplier << p->epsilon.shift;
    NPU_EACH_LINE(y, x, call, p->output) {
        int32_t values[NPU_RUN];
        int64_t total = 0, squares = 0;
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_ints(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++) total += values[i];
        }
        const int64_t mean = npu_divide(total * one, p->input.channels);
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_ints(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++)
                squares += (values[i] * one - mean) * (values[i] * one - mean);
        }
        const int64_t spread = npu_whole_root((squares / p->input.channels + epsilon) << 16);
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_ints(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++)
                values[i] = npu_rescale(
                    (int32_t)npu_divide((values[i] * one - mean) * (1 << 20), spread), p->factor);
            npu_finish_ints(call->out, &p->output, &p->bounds, values, run);
        }
    }
}
