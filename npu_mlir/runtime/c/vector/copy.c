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
NPU_INLINE int npu_copies_by_channels(const npu_map *p, const npu_call *call) {
    const npu_tensor *from = &p->input, *to = &p->output;
    return call->rows.end - call->rows.begin > 1 && !from->ring && !to->ring && to->width > 1 &&
           npu_spacing(from->row_stride, to->row_stride) == 1 &&
           npu_spacing(from->channel_stride, to->channel_stride) > 1;
}

NPU_OUTLINED void npu_vector_copy(const npu_map *p, const npu_call *call) {
    npu_run run = {call->rows.begin, 0, call->channels.begin,
                   call->channels.end - call->channels.begin};
    const int by_channels = npu_copies_by_channels(p, call);
    for (; run.y < call->rows.end && run.channel < call->channels.end;
         by_channels ? run.channel++ : run.y++) {
        npu_grid from = npu_grid_of(&p->input, call->in[0], run, p->output.width);
        npu_grid to = npu_grid_of(&p->output, call->out, run, p->output.width);
        if (by_channels) {
            from.step = p->input.row_stride, to.step = p->output.row_stride;
            from.length = to.length = call->rows.end - call->rows.begin;
        }
        npu_copy_grid(&to, &from);
    }
}
