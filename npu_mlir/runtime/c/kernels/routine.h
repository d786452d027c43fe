/* For kernels that take whole tensors of one type each, an element at a time. */
#ifndef NPU_ROUTINE_H
#define NPU_ROUTINE_H

#include "kernels/line.h"

#define NPU_AT(type, data, tensor, y, x, c) (((type *)(data))[npu_index(&(tensor), y, x, c)])

#ifdef NPU_CHECKS
static int takes(const site *s, int input, const npu_tensor *t, int32_t type, shape used) {
    return t->type == type && has_input(s, input, t, used);
}

static int gives(const site *s, const npu_tensor *t, int32_t type) {
    return t->type == type && has_output(s, t);
}

static int has_scratch(const site *s, int64_t words) {
    return within(words, 1, MAX_POSITION) && holds(s, SCRATCH, (reach){0, words - 1}, 4);
}
#endif

#endif
