#include "kernels/map.h"
#include "vector/grid.h"

NPU_INLINE int npu_accepts_copy(const npu_map *p) {
    return npu_type_size(p->output.type) <= 4;
}

/* How far apart an axis has its elements, where they are closest. */
NPU_INLINE int64_t npu_spacing(int64_t from, int64_t to) {
    from = from < 0 ? -from : from, to = to < 0 ? -to : to;
    return from && from < to ? from : to;
}

/* The axes that are contiguous in the input or the output must be those of the grids. */
NPU_INLINE int npu_copies_by_channels(const npu_tensor *from, const npu_tensor *to) {
    return to->width > 1 && npu_spacing(from->row_stride, to->row_stride) == 1 &&
           npu_spacing(from->channel_stride, to->channel_stride) > 1;
}

NPU_VECTOR void npu_copy_rows(const npu_map *p, const npu_call *call, int32_t y, int32_t rows) {
    const npu_run run = {y, 0, call->channels.begin, call->channels.end - call->channels.begin};
    npu_grid from = npu_grid_of(&p->input, call->in[0], run, p->output.width);
    npu_grid to = npu_grid_of(&p->output, call->out, run, p->output.width);
    if (rows > 1 && npu_copies_by_channels(&p->input, &p->output)) {
        from.step = p->input.row_stride, to.step = p->output.row_stride;
        from.length = to.length = rows;
        npu_copy_grids(&to, p->output.channel_stride, &from, p->input.channel_stride, run.count);
    } else if (run.count) {
        npu_copy_grids(&to, p->output.row_stride, &from, p->input.row_stride, rows);
    }
}

NPU_OUTLINED void npu_vector_copy(const npu_map *p, const npu_call *call) {
    const int32_t rows = p->input.ring || p->output.ring ? 1 : call->rows.end - call->rows.begin;
    for (int32_t y = call->rows.begin; y < call->rows.end; y += rows)
        npu_copy_rows(p, call, y, rows);
}
