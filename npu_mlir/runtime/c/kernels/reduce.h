/* Pools and reductions. A reduction is a pool whose window is one whole row of pixels. */
#ifndef NPU_REDUCE_H
#define NPU_REDUCE_H

#include "kernels/window.h"
#include "npu_fixed.h"

enum { NPU_SUM, NPU_MEAN, NPU_LARGEST, NPU_LEAST, NPU_PROD, NPU_ARGMAX, NPU_ARGMIN };

/* An integer mean with no multiplier keeps its input's scale. */
typedef struct {
    npu_tensor input, output;
    npu_window window;
    int32_t function;
    npu_factor factor;
    npu_bounds bounds;
} npu_reduce;

NPU_INLINE int32_t npu_reduced(const npu_reduce *p, int64_t total, int32_t count) {
    const int32_t zero = p->input.zero_point;
    if (p->function == NPU_SUM && p->input.type == NPU_I16 && count > 65536)
        return npu_clamp(npu_rescale_wide(total, p->factor), INT32_MIN, INT32_MAX);
    if (p->function == NPU_SUM) return npu_rescale((int32_t)total, p->factor);
    if (p->function != NPU_MEAN) return (int32_t)total;
    if (p->factor.multiplier)
        return npu_rescale((int32_t)npu_divide(total * 256, count), p->factor);
    return (int32_t)npu_divide(total + (int64_t)zero * count, count) - zero;
}

/* Folds one more pixel into `totals`, and for an argmax or argmin, its position into `winners`. */
#define NPU_FOLD(function, totals, winners, pixel, position, count)                                \
    switch (function) {                                                                            \
    case NPU_SUM:                                                                                  \
    case NPU_MEAN:                                                                                 \
        for (int32_t i = 0; i < count; i++) totals[i] += pixel[i];                                 \
        break;                                                                                     \
    case NPU_PROD:                                                                                 \
        for (int32_t i = 0; i < count; i++) totals[i] *= pixel[i];                                 \
        break;                                                                                     \
    case NPU_LARGEST:                                                                              \
        for (int32_t i = 0; i < count; i++)                                                        \
            totals[i] = pixel[i] > totals[i] ? pixel[i] : totals[i];                               \
        break;                                                                                     \
    case NPU_LEAST:                                                                                \
        for (int32_t i = 0; i < count; i++)                                                        \
            totals[i] = pixel[i] < totals[i] ? pixel[i] : totals[i];                               \
        break;                                                                                     \
    default:                                                                                       \
        for (int32_t i = 0; i < count; i++)                                                        \
            if (function == NPU_ARGMAX ? pixel[i] > totals[i] : pixel[i] < totals[i]) {            \
                totals[i] = pixel[i];                                                              \
                winners[i] = position;                                                             \
            }                                                                                      \
    }

#ifdef NPU_CHECKS
static int check_npu_reduce(const site *s, const npu_reduce *p) {
    const int32_t channels = p->output.channels;
    if (p->input.channels != channels || !has_input(s, 0, &p->input, shape_of(&p->input))) return 0;
    if (!within(p->function, NPU_SUM, NPU_ARGMIN) || !is_factor(p->factor)) return 0;
    if (kernel_of(s) != NPU_KERNEL_running_int && kernel_of(s) != NPU_KERNEL_running_real)
        return has_output(s, &p->output) && is_window(&p->window, &p->output);
    return stays_inside(s, &p->input) &&
           has_tensor(s, OUTPUT, &p->output, (shape){1, 1, channels}) &&
           holds(s, SCRATCH, (reach){0, channels - 1}, 8);
}
#endif

#endif
