#include "kernels/scatter.h"

NPU_KERNEL void npu_scatter(const npu_update *p, const npu_call *call) {
    npu_run run = {0, 0, call->channels.begin, call->channels.end - call->channels.begin};
    NPU_EACH_LINE(y, x, call, p->updates) {
        run = npu_run_at(run, y, npu_scattered(p, call, x));
        if (run.x >= 0) npu_copy_run(call->out, &p->output, run, call->in[1], &p->updates, y, x);
    }
}
