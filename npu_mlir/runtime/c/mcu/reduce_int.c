/* Sums, means, maxima and minima, over windows that are small enough for totals of 32 bits. */
#include "kernels/reduce.h"
#include "mcu/elements.h"

/* npu_divide of x * 2^bits, with no division of 64 bits. */
NPU_TEMPLATE int32_t npu_mean_of(int32_t x, uint32_t count, int32_t bits) {
    const uint32_t size = (uint32_t)(x < 0 ? -x : x), whole = bits ? size / count : 0;
    const uint32_t mean = (whole << bits) + (((size - whole * count) << bits) + count / 2) / count;
    return x < 0 ? -(int32_t)mean : (int32_t)mean;
}

/* The stored values under a window, which has these taps inside the image. */
NPU_TEMPLATE npu_ints npu_fold_window(const npu_reduce *p, const int8_t *image, int32_t size,
                                      int32_t function, npu_patch patch, int32_t n) {
    const int32_t step = p->input.pixel_stride * p->window.columns.dilation * size;
    npu_ints total = npu_vsplat(function == NPU_LARGEST ? INT16_MIN
                                : function == NPU_LEAST ? INT16_MAX
                                                        : 0);
    for (; patch.rows.begin < patch.rows.end;
         patch.rows.begin++, patch.y += p->window.rows.dilation) {
        const int8_t *const line = npu_pixel(image, &p->input, size, patch.y, patch.x);
        for (int32_t k = 0; k < patch.columns.end - patch.columns.begin; k++) {
            const npu_ints x = npu_vload(line + k * step, size, n);
            total = function == NPU_LARGEST ? npu_vmax(total, x)
                    : function == NPU_LEAST ? npu_vmin(total, x)
                                            : npu_vadd(total, x);
        }
    }
    return total;
}

NPU_TEMPLATE npu_ints npu_reduce_window(const npu_reduce *p, const int8_t *image, int32_t size,
                                        npu_patch patch, int32_t count, int32_t n) {
    const int32_t zero = p->input.zero_point, is_scaled = p->factor.multiplier != 0;
    if (p->function == NPU_LARGEST)
        return npu_vsub(npu_fold_window(p, image, size, NPU_LARGEST, patch, n), npu_vsplat(zero));
    if (p->function == NPU_LEAST)
        return npu_vsub(npu_fold_window(p, image, size, NPU_LEAST, patch, n), npu_vsplat(zero));
    npu_ints total = npu_fold_window(p, image, size, NPU_SUM, patch, n);
    if (p->function == NPU_SUM || is_scaled) total = npu_vsub(total, npu_vsplat(zero * count));
    if (p->function == NPU_SUM) return npu_vrescale_by(total, p->factor);
    int32_t means[NPU_LANES];
    npu_vstore(means, 4, total, NPU_LANES);
    for (int32_t i = 0; i < n; i++) means[i] = npu_mean_of(means[i], count, is_scaled ? 8 : 0);
    total = npu_vload(means, 4, NPU_LANES);
    return is_scaled ? npu_vrescale_by(total, p->factor) : npu_vsub(total, npu_vsplat(zero));
}

NPU_TEMPLATE void npu_mcu_reduce_int(const npu_reduce *p, const npu_call *call, int32_t traits) {
    const npu_range range = npu_range_of(&p->output, &p->bounds, traits);
    const int8_t *const image = (const int8_t *)call->in[0];
    const int32_t width = npu_size(traits, NPU_WIDE_INPUT);
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_run run = {y, x, 0, 0};
        npu_patch patch = npu_patch_of(&p->window, &p->input, run);
        if (!npu_next_tap(&patch, &p->window, run)) continue;
        const int32_t taps =
            (patch.rows.end - patch.rows.begin) * (patch.columns.end - patch.columns.begin);
        NPU_STORE_PIXEL(
            c, n, call, p->output, y, x, traits,
            npu_vbound(npu_reduce_window(p, image + c * width, width, patch, taps, n), range))
    }
}
