#include "mcu/pool.h"

NPU_TEMPLATE void npu_mcu_running_int(const npu_reduce *p, const npu_call *call, int32_t traits) {
    const npu_range range = npu_range_of(&p->output, &p->bounds, traits);
    const int32_t bytes = npu_size(traits, NPU_WIDE_INPUT), width = p->input.width;
    npu_i32 *const totals = (npu_i32 *)call->scratch;
    for (int32_t y = call->rows.begin; y < call->rows.end; y++) {
        const int8_t *const row = npu_pixel(call->in[0], &p->input, bytes, y, 0);
        NPU_EACH_VECTOR(c, n, NPU_LANES, p->input.channels, {
            npu_ints total = y ? npu_vload(totals + c, 4, n) : npu_no_total(p->function);
            total = npu_fold_row(total, p->function, row + c * bytes, bytes, width,
                                 p->input.pixel_stride * bytes, n);
            npu_vstore(totals + c, 4, total, n);
        });
    }
    if (call->rows.end == p->input.height)
        NPU_STORE_PIXEL(
            c, n, call, p->output, 0, 0, traits,
            npu_vbound(npu_vreduced(p, npu_vload(totals + c, 4, n), p->input.height * width, n),
                       range));
}
