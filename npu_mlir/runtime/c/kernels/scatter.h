/* Kernels that update some pixels of each row where they lie: `input` is the output itself.
 * Their int32 indices may count from the end, and those that fall outside are skipped. */
#ifndef NPU_SCATTER_H
#define NPU_SCATTER_H

#include "kernels/routine.h"

typedef struct {
    npu_tensor input, updates, output;
    int32_t function;
} npu_update;

/* Where an update's pixel goes, or -1. */
NPU_INLINE int32_t npu_scattered(const npu_update *p, const npu_call *call, int32_t x) {
    int32_t index = ((const npu_i32 *)call->in[2])[x];
    index += index < 0 ? p->output.width : 0;
    return index < 0 || index >= p->output.width ? -1 : index;
}

#ifdef NPU_CHECKS
static int check_npu_update(const site *s, const npu_update *p) {
    const shape used = {p->output.height, p->updates.width, p->output.channels};
    return has_output(s, &p->output) && takes(s, 1, &p->updates, p->output.type, used) &&
           used.width > 0 && has_table(s, 2, used.width, 4);
}
#endif

#endif
