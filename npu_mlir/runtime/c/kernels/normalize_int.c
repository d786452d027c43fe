#include "kernels/deviation.h"

NPU_KERNEL void npu_normalize_int(const npu_line *p, const npu_call *call) {
    const int64_t one = npu_widened_step(p);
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
        const int64_t sigma = npu_sigma_of(p, squares);
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_ints(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++)
                values[i] = npu_rescale(
                    (int32_t)npu_divide((values[i] * one - mean) * (1 << 20), sigma),
                    p->factor);
            npu_finish_ints(call->out, &p->output, &p->bounds, values, run);
        }
    }
}
