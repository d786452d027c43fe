#include "mcu/pool.h"

/* The `patch` stands at its first tap. */
NPU_TEMPLATE npu_ints npu_pool_patch(const npu_reduce *p, const int8_t *image, int32_t size,
                                     npu_patch patch, int32_t n) {
    const int32_t rows = patch.rows.end - patch.rows.begin,
                  columns = patch.columns.end - patch.columns.begin;
    const int32_t step = p->input.pixel_stride * p->window.columns.dilation * size;
    npu_ints total = npu_no_total(p->function);
    for (int32_t row = 0; row < rows; row++, patch.y += p->window.rows.dilation)
        total =
            npu_fold_row(total, p->function, npu_pixel(image, &p->input, size, patch.y, patch.x),
                         size, columns, step, n);
    return npu_vreduced(p, total, rows * columns, n);
}

NPU_TEMPLATE void npu_mcu_reduce_int(const npu_reduce *p, const npu_call *call, int32_t traits) {
    const npu_range range = npu_range_of(&p->output, &p->bounds, traits);
    const int8_t *const image = (const int8_t *)call->in[0];
    const int32_t bytes = npu_size(traits, NPU_WIDE_INPUT);
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_run run = {y, x, 0, 0};
        npu_patch patch = npu_patch_of(&p->window, &p->input, run);
        if (npu_next_tap(&patch, &p->window, run))
            NPU_STORE_PIXEL(
                c, n, call, p->output, y, x, traits,
                npu_vbound(npu_pool_patch(p, image + c * bytes, bytes, patch, n), range));
    }
}
