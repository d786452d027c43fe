/* Resizing by tables: each output row and column has `taps` source indices and weights. */
#ifndef NPU_RESIZE_H
#define NPU_RESIZE_H

#include "npu_access.h"

enum { NPU_ROW_INDICES = 1, NPU_ROW_WEIGHTS, NPU_COLUMN_INDICES, NPU_COLUMN_WEIGHTS };

typedef struct {
    npu_tensor input, output;
    int32_t row_taps, column_taps;
    npu_bounds bounds;
} npu_resize;

/* Runs the statement after it on each pair of taps, as positions r and c in the tables. */
#define NPU_EACH_TAP(r, c, p, run)                                                                 \
    for (int32_t r = (run).y * (p)->row_taps; r < ((run).y + 1) * (p)->row_taps; r++)              \
        for (int32_t c = (run).x * (p)->column_taps; c < ((run).x + 1) * (p)->column_taps; c++)

NPU_INLINE int32_t npu_source_row(const npu_resize *p, const npu_call *call, int32_t r) {
    return npu_clamp(((const npu_i32 *)call->in[NPU_ROW_INDICES])[r], 0, p->input.height - 1);
}

NPU_INLINE int32_t npu_source_column(const npu_resize *p, const npu_call *call, int32_t c) {
    return npu_clamp(((const npu_i32 *)call->in[NPU_COLUMN_INDICES])[c], 0, p->input.width - 1);
}

NPU_INLINE npu_run npu_tap_source(const npu_resize *p, const npu_call *call, npu_run run, int32_t r,
                                  int32_t c) {
    return npu_run_at(run, npu_source_row(p, call, r), npu_source_column(p, call, c));
}

#ifdef NPU_CHECKS
static int check_npu_resize(const site *s, const npu_resize *p) {
    const shape used = {p->input.height, p->input.width, p->output.channels};
    const int64_t down = times(p->output.height, p->row_taps);
    const int64_t across = times(p->output.width, p->column_taps);
    return has_output(s, &p->output) && used.height > 0 && used.width > 0 && down > 0 &&
           across > 0 && has_input(s, 0, &p->input, used) &&
           has_table(s, NPU_ROW_INDICES, down, 4) && has_table(s, NPU_ROW_WEIGHTS, down, 4) &&
           has_table(s, NPU_COLUMN_INDICES, across, 4) &&
           has_table(s, NPU_COLUMN_WEIGHTS, across, 4);
}
#endif

#endif
