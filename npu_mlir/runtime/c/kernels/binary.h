/* Elementwise functions of two tensors, numbered as in numerics/functions.py. */
#ifndef NPU_BINARY_H
#define NPU_BINARY_H

#include "npu_access.h"
#include "npu_fixed.h"

enum {
    NPU_ADD,
    NPU_SUB,
    NPU_MUL,
    NPU_DIV,
    NPU_MAX,
    NPU_MIN,
    NPU_SQUARED_DIFFERENCE,
    NPU_PRELU,
    NPU_POW,
    NPU_FLOOR_DIV,
    NPU_FLOOR_MOD,
    NPU_EQUAL,
    NPU_NOT_EQUAL,
    NPU_LESS,
    NPU_LESS_EQUAL,
    NPU_GREATER,
    NPU_GREATER_EQUAL,
    NPU_LOGICAL_AND,
    NPU_LOGICAL_OR
};

typedef struct {
    npu_tensor lhs, rhs, output;
    int32_t function;
    npu_alignment alignment;
    npu_bounds bounds;
} npu_binary;

/* A case of a switch that sets `count` results to an expression of x = a[i] and y = b[i]. */
#define NPU_COMBINE(function, type, expression)                                                    \
    case function:                                                                                 \
        for (int32_t i = 0; i < count; i++) {                                                      \
            const type x = a[i], y = b[i];                                                         \
            results[i] = (expression);                                                             \
        }                                                                                          \
        break;

#define NPU_COMPARISONS(type)                                                                      \
    NPU_COMBINE(NPU_EQUAL, type, x == y)                                                           \
    NPU_COMBINE(NPU_NOT_EQUAL, type, x != y)                                                       \
    NPU_COMBINE(NPU_LESS, type, x < y)                                                             \
    NPU_COMBINE(NPU_LESS_EQUAL, type, x <= y)                                                      \
    NPU_COMBINE(NPU_GREATER, type, x > y)                                                          \
    NPU_COMBINE(NPU_GREATER_EQUAL, type, x >= y)

#ifdef NPU_CHECKS
static int check_npu_binary(const site *s, const npu_binary *p) {
    const shape used = shape_of(&p->output);
    return has_output(s, &p->output) && has_input(s, 0, &p->lhs, used) &&
           has_input(s, 1, &p->rhs, used) && is_alignment(&p->alignment);
}
#endif

#endif
