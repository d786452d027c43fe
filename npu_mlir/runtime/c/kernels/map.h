/* The parameters of kernels that take each element of one tensor to one of another. */
#ifndef NPU_MAP_H
#define NPU_MAP_H

#include "npu_access.h"
#include "npu_fixed.h"

typedef struct {
    npu_tensor input, output;
    int32_t function;
    float scale;
    npu_factor factor;
    npu_bounds bounds;
} npu_map;

#ifdef NPU_CHECKS
static int check_gather(const site *s, const npu_map *p) {
    const shape used = {p->output.height, p->input.width, p->output.channels};
    return has_output(s, &p->output) && used.width > 0 && has_input(s, 0, &p->input, used) &&
           is_copyable(&p->input, &p->output) && has_table(s, 1, p->output.width, 4);
}

static int check_npu_map(const site *s, const npu_map *p) {
    const npu_tensor *input = &p->input;
    if (kernel_of(s) == NPU_KERNEL_gather) return check_gather(s, p);
    if (!has_output(s, &p->output) || !has_input(s, 0, input, shape_of(&p->output))) return 0;
    switch (kernel_of(s)) {
    case NPU_KERNEL_copy: return is_copyable(input, &p->output);
    case NPU_KERNEL_lookup:
        return input->type == NPU_I8 && input->zero_point == INT8_MIN &&
               has_table(s, 1, 256, p->output.type == NPU_I16 ? 2 : 1);
    case NPU_KERNEL_interpolate:
        return input->type == NPU_I16 && !input->zero_point && within(p->function, 0, 16) &&
               has_table(s, 1, (65536 >> p->function) + 1, 2);
    case NPU_KERNEL_sigmoid_int: return within(p->factor.shift, 0, 31) && has_table(s, 1, 256, 2);
    default: return is_factor(p->factor);
    }
}
#endif

#endif
