#include "kernels/line.h"
#include "npu_math.h"

NPU_KERNEL void npu_softmax_real(const npu_line *p, const npu_call *call) {
    const float beta = p->real;
    NPU_EACH_LINE(y, x, call, p->output) {
        float values[NPU_RUN], largest = -NPU_INFINITY, total = 0;
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_reals(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++)
                largest = values[i] > largest ? values[i] : largest;
        }
        NPU_ALONG_LINE(run, p->input, y, x) {
            float part = 0;
            npu_load_reals(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++)
                values[i] = npu_exp((values[i] - largest) * beta);
            for (int32_t i = 0; i < run.count; i++) part += values[i];
            total += part;
        }
        const float logarithm = p->logarithm ? npu_log(total) : 0;
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_reals(values, &p->input, call->in[0], run);
            if (p->logarithm)
                for (int32_t i = 0; i < run.count; i++)
                    values[i] = (values[i] - largest) * beta - logarithm;
            else
                for (int32_t i = 0; i < run.count; i++)
                    values[i] = npu_exp((values[i] - largest) * beta) / total;
            npu_store_reals(call->out, &p->output, values, run);
        }
    }
}
