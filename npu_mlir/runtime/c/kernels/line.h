/* Softmax and normalization work on whole lines: all the channels of one pixel. */
#ifndef NPU_LINE_H
#define NPU_LINE_H

#include "npu_access.h"
#include "npu_fixed.h"

typedef struct {
    npu_tensor input, output;
    int32_t logarithm;
    float real;         /* beta for a float softmax, epsilon for a float normalization */
    npu_factor epsilon; /* for an integer normalization: multiplier << shift */
    npu_factor factor;
    npu_bounds bounds;
} npu_line;

/* Runs the statement after it on each run of channels of pixel (y, x). */
#define NPU_ALONG_LINE(run, tensor, y, x)                                                          \
    for (npu_run run = {y, x, 0, 0};                                                               \
         (run.count = npu_min(NPU_RUN, (tensor).channels - run.channel)) > 0;                      \
         run.channel += run.count)

#define NPU_EACH_LINE(y, x, call, tensor)                                                          \
    for (int32_t y = (call)->rows.begin; y < (call)->rows.end; y++)                                \
        for (int32_t x = 0; x < (tensor).width; x++)

#ifdef NPU_CHECKS
static int check_npu_line(const site *s, const npu_line *p) {
    if (!has_output(s, &p->output) || p->input.channels != p->output.channels) return 0;
    if (!has_input(s, 0, &p->input, shape_of(&p->output)) || !is_factor(p->factor)) return 0;
    if (kernel_of(s) != NPU_KERNEL_softmax_int) return within(p->epsilon.shift, 0, 62);
    return p->input.type <= NPU_I16 && has_table(s, 1, p->input.type == NPU_I16 ? 512 : 256, 4);
}
#endif

#endif
