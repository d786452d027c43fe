/* Decodes the commands of a .npum file and runs them. docs/formats.md has the layout. */
#include "npu_runtime.h"

#include <stdlib.h>
#include <string.h>

#define NPU_KERNEL static
#include "npu_kernels.h"
#include "npu_portable.h"

enum { VERSION = 1, ARENA_ALIGNMENT = 64, MAX_DEPTH = 8, MAX_OPERANDS = 2 + NPU_MAX_INPUTS };
enum { CALL, LOOP };
enum { ABSENT, ARENA, WEIGHTS };

#define AS_MEMBER(name, parameters) parameters name;
typedef union {
    NPU_KERNELS(AS_MEMBER)
} any_parameters;

typedef void kernel_function(const any_parameters *, const npu_call *);

#define AS_FUNCTION(name, parameters)                                                              \
    static void run_##name(const any_parameters *p, const npu_call *call) {                        \
        npu_##name(&p->name, call);                                                                \
    }
NPU_KERNELS(AS_FUNCTION)

#define AS_ENTRY(name, parameters) run_##name,
static kernel_function *const kernels[] = {NPU_KERNELS(AS_ENTRY)};

/* A loop if `kernel` is NULL: the next `length` commands are its body. */
typedef struct {
    kernel_function *kernel;
    uint32_t count, length;
    any_parameters parameters;
    npu_call call;
    int32_t row_steps[MAX_DEPTH];
    int32_t steps[MAX_OPERANDS][MAX_DEPTH]; /* for the output, the scratch, then the inputs */
} command;

typedef struct {
    command *commands;
    uint32_t length;
} program;

typedef struct {
    uint8_t *start;
    uint32_t size;
} region;

struct npu_model {
    void *allocation;
    region arena, weights;
    region *ports; /* the inputs, then the outputs */
    uint32_t inputs, outputs;
    program reset, run;
};

/* Reads little-endian words. Past its end it gives zeros, and remembers that it has failed. */
typedef struct {
    const uint8_t *at, *end;
    int failed;
} reader;

static uint32_t read_word(reader *r) {
    if (r->end - r->at < 4) return r->failed = 1, 0;
    const uint8_t *b = r->at;
    r->at += 4;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static uint32_t read_below(reader *r, size_t limit) {
    uint32_t word = read_word(r);
    return word < limit ? word : (r->failed = 1, 0);
}

/* The count of some items that take at least one word each. */
static uint32_t read_count(reader *r) {
    return read_below(r, (size_t)(r->end - r->at) / 4);
}

static region read_region(reader *r, region whole) {
    uint32_t offset = read_below(r, (size_t)whole.size + 1);
    region part = {whole.start + offset, read_below(r, (size_t)whole.size - offset + 1)};
    return part;
}

static void read_steps(reader *r, int32_t *steps, uint32_t depth) {
    for (uint32_t level = 0; level < depth; level++) steps[level] = (int32_t)read_word(r);
}

static npu_span read_span(reader *r) {
    npu_span span;
    span.begin = (int32_t)read_below(r, INT32_MAX);
    span.end = (int32_t)read_below(r, INT32_MAX);
    return span;
}

static void read_call(reader *r, const npu_model *model, command *c, uint32_t depth) {
    c->kernel = kernels[read_below(r, sizeof kernels / sizeof *kernels)];
    read_word(r); /* the engine and core, which matter only to timing */
    c->call.rows = read_span(r);
    c->call.channels = read_span(r);
    read_steps(r, c->row_steps, depth);
    for (uint32_t i = 0, count = read_below(r, MAX_OPERANDS + 1); i < count; i++) {
        uint32_t space = read_below(r, i < 2 ? WEIGHTS : WEIGHTS + 1);
        if (space == ABSENT) continue;
        region operand = read_region(r, space == ARENA ? model->arena : model->weights);
        read_steps(r, c->steps[i], depth);
        if (i == 0) c->call.out = operand.start;
        if (i == 1) c->call.scratch = operand.start, c->call.scratch_bytes = (int32_t)operand.size;
        if (i >= 2) c->call.in[i - 2] = operand.start;
    }
    /* Fields that a later release appends to the parameters are zero in an older file. */
    for (uint32_t i = 0, count = read_below(r, sizeof c->parameters / 4 + 1); i < count; i++) {
        uint32_t word = read_word(r);
        memcpy((uint8_t *)&c->parameters + 4 * i, &word, 4);
    }
}

static void read_commands(reader *r, const npu_model *model, command *c, uint32_t length,
                          uint32_t depth) {
    for (const command *end = c + length; c < end && !r->failed; c += 1 + c->length) {
        if (read_below(r, depth < MAX_DEPTH ? LOOP + 1 : LOOP) == CALL) {
            read_call(r, model, c, depth);
            continue;
        }
        c->count = read_below(r, INT32_MAX);
        c->length = read_below(r, (size_t)(end - c));
        read_commands(r, model, c + 1, c->length, depth + 1);
    }
}

static int read_program(reader *r, const npu_model *model, program *p) {
    p->length = read_count(r);
    if (!(p->commands = calloc((size_t)p->length + 1, sizeof(command)))) return 0;
    read_commands(r, model, p->commands, p->length, 0);
    return 1;
}

static const char *read_plan(reader *r, npu_model *model) {
    const char *const no_memory = "there is not enough memory for this model";
    model->arena.size = read_below(r, INT32_MAX);
    if (!(model->allocation = calloc((size_t)model->arena.size + ARENA_ALIGNMENT, 1)))
        return no_memory;
    model->arena.start =
        (uint8_t *)model->allocation + (-(uintptr_t)model->allocation % ARENA_ALIGNMENT);
    model->inputs = read_count(r);
    model->outputs = read_count(r);
    const size_t ports = (size_t)model->inputs + model->outputs;
    if (!(model->ports = calloc(ports + 1, sizeof(region)))) return no_memory;
    for (size_t i = 0; i < ports; i++) model->ports[i] = read_region(r, model->arena);
    if (!read_program(r, model, &model->reset) || !read_program(r, model, &model->run))
        return no_memory;
    return r->failed ? "the file's commands are damaged" : NULL;
}

static uint32_t checksum(const uint8_t *at, const uint8_t *end) {
    uint32_t table[256], crc = ~0u;
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xEDB88320u : 0);
    }
    while (at < end) crc = crc >> 8 ^ table[(crc ^ *at++) & 255];
    return ~crc;
}

static const char *read_file(region file, uint32_t plan, npu_model *model) {
    reader header = {file.start, file.start + file.size, 0};
    if (read_word(&header) != 0x4D55504E) return "this is not a .npum file";
    if (read_word(&header) > VERSION) return "the file comes from a newer release";
    if (read_word(&header) != file.size) return "the file is not whole";
    const uint32_t stored = read_word(&header);
    if (stored != checksum(header.at, header.end)) return "the file's checksum is wrong";
    model->weights = read_region(&header, file);
    read_region(&header, file); /* the description, for tools */
    if (plan >= read_count(&header)) return "the file has no such plan";
    region commands = read_region(&header, file);
    while (plan--) commands = read_region(&header, file);
    if ((uintptr_t)model->weights.start % 8) return "the file must be aligned to 8 bytes";
    reader r = {commands.start, commands.start + commands.size, header.failed};
    return read_plan(&r, model);
}

/* The call as it stands at one iteration of the loops around it. */
static npu_call stepped(const command *c, const uint32_t *indices, uint32_t depth) {
    npu_call call = c->call;
    for (uint32_t level = 0; level < depth; level++) {
        const ptrdiff_t index = indices[level];
        call.rows.begin += (int32_t)index * c->row_steps[level];
        call.rows.end += (int32_t)index * c->row_steps[level];
        call.out = (uint8_t *)call.out + index * c->steps[0][level];
        for (int i = 0; i < NPU_MAX_INPUTS; i++)
            if (call.in[i])
                call.in[i] = (const uint8_t *)call.in[i] + index * c->steps[2 + i][level];
    }
    return call;
}

static void execute(const command *c, uint32_t length, uint32_t *indices, uint32_t depth) {
    for (const command *end = c + length; c < end; c += 1 + c->length) {
        if (c->kernel) {
            const npu_call call = stepped(c, indices, depth);
            c->kernel(&c->parameters, &call);
            continue;
        }
        for (indices[depth] = 0; indices[depth] < c->count; indices[depth]++)
            execute(c + 1, c->length, indices, depth + 1);
    }
}

const char *npu_model_open(const void *file, size_t size, uint32_t plan, npu_model **model) {
    if (size > UINT32_MAX) return "the file is too large";
    if (!(*model = calloc(1, sizeof **model))) return "there is not enough memory";
    const region whole = {(uint8_t *)file, (uint32_t)size};
    const char *problem = read_file(whole, plan, *model);
    if (problem) {
        npu_model_close(*model);
        *model = NULL;
        return problem;
    }
    npu_model_reset(*model);
    return NULL;
}

void npu_model_close(npu_model *model) {
    if (!model) return;
    free(model->allocation);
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

void *npu_model_input(npu_model *model, uint32_t index, size_t *bytes) {
    return port(model->ports, model->inputs, index, bytes);
}

void *npu_model_output(npu_model *model, uint32_t index, size_t *bytes) {
    return port(model->ports + model->inputs, model->outputs, index, bytes);
}

void npu_model_run(npu_model *model) {
    uint32_t indices[MAX_DEPTH];
    execute(model->run.commands, model->run.length, indices, 0);
}

void npu_model_reset(npu_model *model) {
    uint32_t indices[MAX_DEPTH];
    execute(model->reset.commands, model->reset.length, indices, 0);
}
