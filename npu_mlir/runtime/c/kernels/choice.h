/* Each element from one of two tensors, by a boolean one. */
#ifndef NPU_CHOICE_H
#define NPU_CHOICE_H

#include "npu_access.h"

typedef struct {
    npu_tensor condition, chosen, otherwise, output;
} npu_choice;

#ifdef NPU_CHECKS
static int check_npu_choice(const site *s, const npu_choice *p) {
    const shape used = shape_of(&p->output);
    return has_output(s, &p->output) && has_input(s, 0, &p->condition, used) &&
           has_input(s, 1, &p->chosen, used) && has_input(s, 2, &p->otherwise, used) &&
           is_copyable(&p->chosen, &p->output) && is_copyable(&p->otherwise, &p->output);
}
#endif

#endif
