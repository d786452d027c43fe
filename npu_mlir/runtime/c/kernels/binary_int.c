#include "kernels/binary.h"

/* A divisor that was rounded to zero stands for the smallest positive one. */
NPU_INLINE int32_t npu_quotient(int32_t x, int32_t y, int32_t left_shift) {
    int64_t dividend = (y < 0 ? -x : x) * ((int64_t)1 << left_shift);
    return npu_clamp(npu_divide(dividend, npu_max(y < 0 ? -y : y, 1)), INT32_MIN, INT32_MAX);
}

NPU_KERNEL void npu_binary_int(const npu_binary *p, const npu_call *call) {
    const npu_alignment s = p->alignment;
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        const int32_t count = run.count;
        int32_t a[NPU_RUN], b[NPU_RUN], *const results = a;
        npu_load_ints(a, &p->lhs, call->in[0], run);
        npu_load_ints(b, &p->rhs, call->in[1], run);
        if (p->function != NPU_MUL && p->function != NPU_DIV && p->function != NPU_PRELU)
            for (int32_t i = 0; i < count; i++) {
                a[i] = npu_align(a[i], s.left_shift, s.lhs);
                b[i] = npu_align(b[i], s.left_shift, s.rhs);
            }
        switch (p->function) {
            NPU_COMBINE(NPU_ADD, int32_t, npu_rescale(x + y, s.output))
            NPU_COMBINE(NPU_SUB, int32_t, npu_rescale(x - y, s.output))
            NPU_COMBINE(NPU_MUL, int32_t, npu_rescale(x * y, s.output))
            NPU_COMBINE(NPU_DIV, int32_t, npu_rescale(npu_quotient(x, y, s.left_shift), s.output))
            NPU_COMBINE(NPU_MAX, int32_t, npu_rescale(npu_max(x, y), s.output))
            NPU_COMBINE(NPU_MIN, int32_t, npu_rescale(npu_min(x, y), s.output))
            NPU_COMBINE(NPU_SQUARED_DIFFERENCE, int32_t, npu_rescale((x - y) * (x - y), s.output))
            NPU_COMBINE(NPU_PRELU, int32_t,
                        x < 0 ? npu_rescale(x * y, s.output) : npu_rescale(x, s.lhs))
            NPU_COMPARISONS(int32_t)
        }
        npu_finish_ints(call->out, &p->output, &p->bounds, results, run);
    }
}
