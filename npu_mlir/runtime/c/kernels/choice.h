/* Each element from one of two tensors, by a boolean one. */
#ifndef NPU_CHOICE_H
#define NPU_CHOICE_H

#include "npu_access.h"

typedef struct {
    npu_tensor condition, chosen, otherwise, output;
} npu_choice;

#endif
