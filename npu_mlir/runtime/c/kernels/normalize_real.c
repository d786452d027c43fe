#include "kernels/line.h"
#include "npu_math.h"

NPU_KERNEL void npu_normalize_real(const npu_line *p, const npu_call *call) {
    NPU_EACH_LINE(y, x, call, p->output) {
        float values[NPU_RUN];
        double mean = 0, squares = 0;
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_reals(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++) mean += values[i];
        }
        mean /= p->input.channels;
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_reals(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++)
                squares += (values[i] - mean) * (values[i] - mean);
        }
        const float gain = 1 / npu_sqrt((float)(squares / p->input.channels) + p->real);
        NPU_ALONG_LINE(run, p->input, y, x) {
            npu_load_reals(values, &p->input, call->in[0], run);
            for (int32_t i = 0; i < run.count; i++) values[i] = (float)(values[i] - mean) * gain;
            npu_finish_reals(call->out, &p->output, &p->bounds, values, run);
        }
    }
}
