/* Runs the kernel of a custom operator, which takes only dense arrays. */
#include "npu_access.h"
#include "npu_fixed.h"
#include "npu_math.h"

typedef void npu_custom_function(const void *const *in, void *out, int32_t count);

/* The tensors are the inputs, and then the output. */
typedef struct {
    npu_custom_function *function;
    int32_t inputs;
    npu_tensor tensors[NPU_MAX_INPUTS + 1];
} npu_custom;

enum { NPU_STAGED_WORDS = 8 }; /* for each operand, on the stack */

NPU_INLINE int npu_has_gaps(const npu_tensor *t) {
    return t->channel_stride != 1 && t->channels > 1;
}

/* An operand that is broadcast, or has gaps, goes through a dense copy. */
NPU_INLINE void npu_custom_run(const npu_custom *p, const npu_call *call, npu_run run) {
    npu_i64 staged[NPU_MAX_INPUTS + 1][NPU_STAGED_WORDS];
    const void *in[NPU_MAX_INPUTS];
    for (int32_t i = 0; i < p->inputs; i++) {
        const npu_tensor *t = &p->tensors[i];
        const int32_t size = npu_type_size(t->type);
        in[i] = (const uint8_t *)call->in[i] + size * npu_index(t, run.y, run.x, run.channel);
        if (!npu_has_gaps(t)) continue;
        npu_copy_elements(staged[i], 1, in[i], t->channel_stride, run.count, size);
        in[i] = staged[i];
    }
    const npu_tensor *t = &p->tensors[p->inputs];
    const int32_t size = npu_type_size(t->type);
    void *out = (uint8_t *)call->out + size * npu_index(t, run.y, run.x, run.channel);
    p->function(in, npu_has_gaps(t) ? (void *)staged[p->inputs] : out, run.count);
    if (npu_has_gaps(t))
        npu_copy_elements(out, t->channel_stride, staged[p->inputs], 1, run.count, size);
}

NPU_INLINE void npu_custom_elements(const npu_custom *p, const npu_call *call) {
    int32_t longest = call->channels.end - call->channels.begin;
    for (int32_t i = 0; i <= p->inputs; i++)
        if (npu_has_gaps(&p->tensors[i]))
            longest = npu_min(longest, 8 * NPU_STAGED_WORDS / npu_type_size(p->tensors[i].type));
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < p->tensors[p->inputs].width; x++)
            for (int32_t c = call->channels.begin; c < call->channels.end; c += longest) {
                const npu_run run = {y, x, c, npu_min(longest, call->channels.end - c)};
                npu_custom_run(p, call, run);
            }
}
