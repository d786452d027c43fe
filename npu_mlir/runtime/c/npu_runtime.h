/* Runs a .npum file from C. Build npu_runtime.c with this folder on the include path. */
#ifndef NPU_RUNTIME_H
#define NPU_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

typedef struct npu_model npu_model;

/* Opens one plan of a file that is in memory, aligned to 8 bytes, and outlives the model.
 * Returns NULL, or on failure a sentence that says what is wrong. */
const char *npu_model_open(const void *file, size_t size, uint32_t plan, npu_model **model);
void npu_model_close(npu_model *model);

/* Where to write an input or read an output; NULL past the last one. `bytes` may be NULL.
 * A run may overwrite its inputs, and writing the inputs may overwrite the outputs. */
void *npu_model_input(npu_model *model, uint32_t index, size_t *bytes);
void *npu_model_output(npu_model *model, uint32_t index, size_t *bytes);

void npu_model_run(npu_model *model);

/* Zeroes the states, as opening does. */
void npu_model_reset(npu_model *model);

#endif
