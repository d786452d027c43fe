/* The loops that the convolutions with dense and with 2:4 weights share. */
#ifndef NPU_TAPS_H
#define NPU_TAPS_H

#include "kernels/product.h"

/* A kernel's body. For each tap inside the image, an output `channel` gets a new `sum`. That
 * may use the old `sums[i]`, the tap's `position` in the window, and the `depth` inputs that lie
 * `at`. */
#define NPU_CONVOLVE(type, start, sum, finish)                                                     \
    const int32_t depth = p->input.channels / p->groups, outputs = p->output.channels / p->groups; \
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {                    \
        type sums[NPU_RUN];                                                                        \
        start;                                                                                     \
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);                             \
             npu_next_tap(&tap, &p->window, run);) {                                               \
            const ptrdiff_t pixel = npu_index(&p->input, tap.y, tap.x, 0);                         \
            const int32_t position = tap.row * p->window.columns.size + tap.column;                \
            for (int32_t i = 0, channel = run.channel; i < run.count; i++, channel++) {            \
                const ptrdiff_t at = pixel + channel / outputs * depth;                            \
                sums[i] = sum;                                                                     \
            }                                                                                      \
        }                                                                                          \
        finish(p, call, sums, run);                                                                \
    }

#define NPU_CONVOLVE_INTS(dot)                                                                     \
    NPU_CONVOLVE(int64_t, for (int32_t i = 0; i < run.count; i++) sums[i] = 0, sums[i] + (dot),    \
                 npu_finish_sums)
#define NPU_CONVOLVE_REALS(sum)                                                                    \
    NPU_CONVOLVE(float, npu_start_real_sums(call, sums, run), sum, npu_finish_real_sums)

#endif
