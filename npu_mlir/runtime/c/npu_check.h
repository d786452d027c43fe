/* What a bounds check is written with. Each type of parameters has its `check_<type>` beside it,
 * under NPU_CHECKS, which only npu_check.c defines. It says whether a call is safe to run. */
#ifndef NPU_CHECK_H
#define NPU_CHECK_H

#include "npu_variant.h"

/* Within these, the kernels' 32-bit arithmetic on positions cannot overflow. */
enum { MAX_POSITION = 1 << 30, MAX_STRIDE = 1 << 24, MAX_FILTER = 1 << 27, MAX_FRAME = 1 << 14 };

/* A call, with its model and the loops around it. */
typedef struct site site;

typedef struct {
    int32_t height, width, channels;
} shape;

/* The least and the largest of some offsets. */
typedef struct {
    int64_t low, high;
} reach;

static uint32_t kernel_of(const site *s);
static int is_given(const site *s, int input);

/* Whether these elements of an operand are aligned and inside its space, at every iteration. */
static int holds(const site *s, int operand, reach elements, int32_t size);
static int has_table(const site *s, int input, int64_t count, int32_t size);
static int may_have_table(const site *s, int input, int64_t count, int32_t size);

/* `used` is the part that the kernel addresses, which the tensor's own shape need not be. */
static int has_tensor(const site *s, int operand, const npu_tensor *t, shape used);
static int has_input(const site *s, int input, const npu_tensor *t, shape used);

/* Whether the call's rows and channels lie inside a tensor that is not empty. */
static int stays_inside(const site *s, const npu_tensor *t);
static int has_output(const site *s, const npu_tensor *t);

static int within(int64_t x, int64_t low, int64_t high) {
    return low <= x && x <= high;
}

/* Saturates where any check fails, so that products can be nested. */
static int64_t times(int64_t a, int64_t b) {
    return npu_clamp(a * b, INT32_MIN, INT32_MAX);
}

static shape shape_of(const npu_tensor *t) {
    return (shape){t->height, t->width, t->channels};
}

static int is_contiguous(const npu_tensor *t) {
    return t->channel_stride == 1 || t->channels == 1;
}

static int is_copyable(const npu_tensor *from, const npu_tensor *to) {
    return npu_type_size(from->type) == npu_type_size(to->type);
}

#endif
