/* Opens a model and runs its commands. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE
#endif
#include "npu_model.h"
#include "npu_subnormals.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { HUGE_PAGE = 2 << 20 };

/* The call as it stands at one iteration of the loops around it. */
static npu_call stepped(const command *c, const uint32_t *indices, uint32_t depth) {
    npu_call call = c->call;
    for (uint32_t level = 0; level < depth; level++) {
        const ptrdiff_t index = indices[level];
        call.rows.begin += (int32_t)index * c->row_steps[level];
        call.rows.end += (int32_t)index * c->row_steps[level];
        call.out = (uint8_t *)call.out + index * c->steps[OUTPUT][level];
        for (int i = 0; i < NPU_MAX_INPUTS; i++)
            if (call.in[i])
                call.in[i] = (const uint8_t *)call.in[i] + index * c->steps[FIRST_INPUT + i][level];
    }
    return call;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void execute(npu_model *model, const command *c, uint32_t length, uint32_t *indices,
                    uint32_t depth) {
    for (const command *end = c + length; c < end; c += 1 + c->length) {
        if (!c->function) {
            if (!c->length) continue;
            for (indices[depth] = 0; indices[depth] < c->count; indices[depth]++)
                execute(model, c + 1, c->length, indices, depth + 1);
            continue;
        }
        npu_call moved;
        const int moves = depth || c->row_limit;
        const npu_call *call = moves ? (moved = stepped(c, indices, depth), &moved) : &c->call;
        if (c->row_limit && !npu_clip_rows(&moved, c->row_limit)) continue;
        const double start = model->seconds ? now() : 0;
        if (c->sharing.parts >= model->least_parts)
            npu_run_shared(model, c, call);
        else
            c->function(&c->parameters, call);
        if (model->seconds) model->seconds[c - model->run.commands] += now() - start;
    }
}

/* Large blocks ask for huge pages: a layer walks more small ones than the processor remembers. */
int npu_allocate(buffer *b, size_t size) {
    const size_t alignment = size >= HUGE_PAGE / 2 ? HUGE_PAGE : ALIGNMENT;
    const size_t rounded = size + -size % alignment;
    void *allocation = size <= UINT32_MAX - 2 * HUGE_PAGE ? calloc(rounded + alignment, 1) : NULL;
    if (!allocation) return 0;
    free(b->allocation);
    b->allocation = allocation;
    b->start = (uint8_t *)allocation + -(uintptr_t)allocation % alignment;
#ifdef MADV_HUGEPAGE
    if (alignment == HUGE_PAGE) madvise(b->start, rounded, MADV_HUGEPAGE);
#endif
    b->size = (uint32_t)size;
    return 1;
}

const char *npu_model_open_variant(const void *file, size_t size, uint32_t plan,
                                   const char *variant, npu_model **model) {
    if (size > UINT32_MAX) return "the file is too large";
    if (!(*model = calloc(1, sizeof **model))) return NPU_NO_MEMORY;
    const region whole = {(uint8_t *)file, (uint32_t)size};
    const npu_float_mode mode = npu_keep_subnormals(); /* packing computes with the weights */
    const char *problem = npu_decode(*model, whole, plan);
    if (!problem) problem = npu_check(*model);
    if (!problem) problem = npu_prepare(*model, variant);
    if (!problem) problem = npu_model_set_threads(*model, 1);
    npu_restore_float_mode(mode);
    if (problem) {
        npu_model_close(*model);
        *model = NULL;
        return problem;
    }
    npu_model_reset(*model);
    return NULL;
}

const char *npu_model_open(const void *file, size_t size, uint32_t plan, npu_model **model) {
    return npu_model_open_variant(file, size, plan, npu_fastest_built(), model);
}

const char *npu_model_set_threads(npu_model *model, int32_t threads) {
    threads = npu_clamp(threads, 1, NPU_MAX_TASKS);
    const size_t scratch = (size_t)threads * model->scratch_bytes;
    if (scratch > model->scratch.size && !npu_allocate(&model->scratch, scratch))
        return NPU_NO_MEMORY;
    for (command *c = model->run.commands; c < model->run.commands + model->run.length; c++)
        if (c->takes_scratch) {
            c->call.scratch = model->scratch.start;
            c->call.scratch_bytes = model->scratch_bytes;
        }
    if (threads > 1 && threads != npu_pool_size(model->pool)) {
        npu_pool_close(model->pool);
        model->threads = 1;
        if (!(model->pool = npu_pool_open(threads))) return "the threads cannot be started";
        npu_start_trials(&model->trials);
        for (uint32_t i = 0; i < model->run.length; i++)
            npu_note_parts(&model->trials, model->run.commands[i].sharing.parts);
    }
    model->threads = threads;
    return NULL;
}

void npu_model_close(npu_model *model) {
    if (!model) return;
    npu_pool_close(model->pool);
    free(model->packed.allocation);
    free(model->arena.allocation);
    free(model->scratch.allocation);
    free(model->ports);
    free(model->reset.commands);
    free(model->run.commands);
    free(model);
}

static void *port(const region *ports, uint32_t count, uint32_t index, size_t *bytes) {
    if (index >= count) return NULL;
    if (bytes) *bytes = ports[index].size;
    return ports[index].start;
}

void *npu_model_arena(npu_model *model, size_t *bytes) {
    if (bytes) *bytes = model->arena.size;
    return model->arena.start;
}

void *npu_model_input(npu_model *model, uint32_t index, size_t *bytes) {
    return port(model->ports, model->inputs, index, bytes);
}

void *npu_model_output(npu_model *model, uint32_t index, size_t *bytes) {
    return port(model->ports + model->inputs, model->outputs, index, bytes);
}

void npu_model_run(npu_model *model) {
    uint32_t indices[MAX_DEPTH];
    const npu_float_mode mode = npu_keep_subnormals();
    const int timed = model->threads > 1 && !model->seconds && npu_wants_timing(&model->trials);
    const double start = timed ? now() : 0;
    model->least_parts = model->threads > 1 ? npu_least_parts(&model->trials) : INT32_MAX;
    model->help = 0;
    if (model->least_parts < INT32_MAX) npu_pool_revive(model->pool);
    execute(model, model->run.commands, model->run.length, indices, 0);
    if (timed) npu_record_run(&model->trials, now() - start, model->help > 0);
    npu_restore_float_mode(mode);
}

uint32_t npu_model_commands(const npu_model *model) {
    return model->run.length;
}

void npu_model_profile(npu_model *model, double *seconds) {
    model->seconds = seconds;
    npu_model_run(model);
    model->seconds = NULL;
}

void npu_model_reset(npu_model *model) {
    uint32_t indices[MAX_DEPTH];
    model->least_parts = INT32_MAX;
    execute(model, model->reset.commands, model->reset.length, indices, 0);
}
