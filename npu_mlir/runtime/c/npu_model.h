/* An opened model, as the parts of the runtime share it. */
#ifndef NPU_MODEL_H
#define NPU_MODEL_H

/* The portable kernels come in for the types of their parameters. */
#define NPU_KERNEL static inline
#define NPU_PORTABLE
#include "npu_kernels.h"
#include "npu_pool.h"
#include "npu_runtime.h"
#include "npu_trials.h"
#include "npu_variant.h"

#define NPU_NO_MEMORY "there is not enough memory for this model"

enum { ALIGNMENT = 64, MAX_DEPTH = 8 };

#define AS_MEMBER(name, parameters, reads) parameters name;
typedef union {
    NPU_KERNELS(AS_MEMBER)
} any_parameters;

typedef struct {
    uint8_t *start;
    uint32_t size;
} region;

/* Zeroed memory whose `start` is aligned. */
typedef struct {
    void *allocation;
    uint8_t *start;
    uint32_t size;
} buffer;

/* How threads may share a call: in at most `parts`, by rows or else by channels. A part is a
 * multiple of the `grain`. */
typedef struct {
    int32_t parts, by_rows, grain;
} sharing;

/* A loop if `function` is NULL: the next `length` commands are its body. */
typedef struct {
    npu_kernel_function *function;
    uint32_t kernel, count, length;
    sharing sharing;
    region packed;
    int takes_scratch; /* the model's own, of which each thread has its part */
    npu_call call;
    any_parameters parameters;
    int32_t row_limit, row_steps[MAX_DEPTH];
    int32_t steps[MAX_OPERANDS][MAX_DEPTH];
    uint32_t sizes[MAX_OPERANDS];
} command;

typedef struct {
    command *commands;
    uint32_t length;
} program;

struct npu_model {
    const npu_variant *variant;
    buffer arena, packed;
    region weights;
    region *ports; /* the inputs, then the outputs */
    uint32_t inputs, outputs;
    program reset, run;
    int32_t scratch_bytes; /* for the packing kernels, on each thread */
    buffer scratch;
    int32_t threads;
    npu_pool *pool;
    npu_trials trials;
    int32_t least_parts; /* of the calls that this run shares */
    int64_t help;        /* those in which other threads took part, less the rest */
    double *seconds;     /* for each command, during a profile */
};

int npu_allocate(buffer *b, size_t size);

/* Each returns NULL, or a sentence that says what is wrong. */
const char *npu_decode(npu_model *model, region file, uint32_t plan);
const char *npu_check(const npu_model *model);
const char *npu_prepare(npu_model *model, const char *variant);

/* Of the variants that the processor can run. A build may have left out faster ones. */
const char *npu_fastest_built(void);

sharing npu_sharing_of(const command *c, int32_t row_grain);
void npu_run_shared(npu_model *model, const command *c, const npu_call *call);

#endif
