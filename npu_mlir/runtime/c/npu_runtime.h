/* Runs a .npum file from C. Build this folder's *.c with it on the include path, and -pthread. */
#ifndef NPU_RUNTIME_H
#define NPU_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct npu_model npu_model;

/* Opens one plan of a file that is in memory, aligned to 8 bytes, and outlives the model.
 * Returns NULL, or on failure a sentence that says what is wrong. */
const char *npu_model_open(const void *file, size_t size, uint32_t plan, npu_model **model);

/* The variants of the kernels that this processor can run, the fastest first; NULL past the last,
 * which is "portable". npu_model_open takes the first that the runtime was built with. Integer
 * results are the same with all. */
const char *npu_variant_name(uint32_t index);
const char *npu_model_open_variant(const void *file, size_t size, uint32_t plan,
                                   const char *variant, npu_model **model);

/* Shares later runs among at most so many threads, the caller's included. Results stay the same.
 * Returns NULL or a sentence. */
const char *npu_model_set_threads(npu_model *model, int32_t threads);

void npu_model_close(npu_model *model);

/* Where to write an input or read an output; NULL past the last one. `bytes` may be NULL.
 * A run may overwrite its inputs, and writing the inputs may overwrite the outputs. */
void *npu_model_input(npu_model *model, uint32_t index, size_t *bytes);
void *npu_model_output(npu_model *model, uint32_t index, size_t *bytes);

/* The memory that holds the ports, the states and all other tensors. */
void *npu_model_arena(npu_model *model, size_t *bytes);

void npu_model_run(npu_model *model);

/* The commands of a run, loops counted, and a run that adds the time of each to `seconds`. */
uint32_t npu_model_commands(const npu_model *model);
void npu_model_profile(npu_model *model, double *seconds);

/* Zeroes the states, as opening does. */
void npu_model_reset(npu_model *model);

/* What a vector kernel takes in place of the weights, if anything, and the scratch that it needs.
 */
typedef struct {
    const void *packed;
    size_t packed_bytes, scratch_bytes;
} npu_vector_call;

/* For code generators: whether a command of the run, loops counted, calls a vector kernel. */
int npu_model_vector_call(const npu_model *model, uint32_t command, npu_vector_call *found);

#ifdef __cplusplus
}
#endif

#endif
