/* Decodes the commands of a .npum file. docs/formats.md has the layout. */
#include "npu_model.h"

#include <stdlib.h>
#include <string.h>

enum { VERSION = 1 };
enum { CALL, LOOP, SIGNAL, WAIT };
enum { ABSENT, ARENA, WEIGHTS };

/* Reads little-endian words. Past its end it gives zeros, and remembers that it has failed. */
typedef struct {
    const uint8_t *at, *end;
    int failed, has_custom_kernel;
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

static region arena_of(const npu_model *model) {
    region arena = {model->arena.start, model->arena.size};
    return arena;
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
    c->kernel = read_word(r);
    r->has_custom_kernel |= c->kernel == UINT32_MAX;
    if (c->kernel >= NPU_KERNEL_COUNT) r->failed = 1, c->kernel = 0;
    c->function = npu_portable_kernels[c->kernel];
    read_word(r); /* the engine and core, which matter only to timing */
    c->call.rows.begin = (int32_t)read_word(r); /* a chain starts before its first row */
    c->call.rows.end = (int32_t)read_word(r);
    c->row_limit = (int32_t)read_below(r, INT32_MAX);
    c->call.channels = read_span(r);
    read_steps(r, c->row_steps, depth);
    for (uint32_t i = 0, count = read_below(r, MAX_OPERANDS + 1); i < count; i++) {
        uint32_t space = read_below(r, i < FIRST_INPUT ? WEIGHTS : WEIGHTS + 1);
        if (space == ABSENT) continue;
        region operand = read_region(r, space == ARENA ? arena_of(model) : model->weights);
        read_steps(r, c->steps[i], depth);
        c->sizes[i] = operand.size;
        if (i == OUTPUT) c->call.out = operand.start;
        if (i == SCRATCH)
            c->call.scratch = operand.start, c->call.scratch_bytes = (int32_t)operand.size;
        if (i >= FIRST_INPUT) c->call.in[i - FIRST_INPUT] = operand.start;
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
        const uint32_t kind = read_below(r, WAIT + 1);
        if (kind == CALL) {
            read_call(r, model, c, depth);
            continue;
        }
        if (kind != LOOP) { /* Running in order honours every wait, so this stays an empty loop. */
            read_word(r), read_word(r);
            continue;
        }
        if (depth == MAX_DEPTH) r->failed = 1;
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
    if (!npu_allocate(&model->arena, read_below(r, INT32_MAX))) return NPU_NO_MEMORY;
    model->inputs = read_count(r);
    model->outputs = read_count(r);
    const size_t ports = (size_t)model->inputs + model->outputs;
    if (!(model->ports = calloc(ports + 1, sizeof(region)))) return NPU_NO_MEMORY;
    for (size_t i = 0; i < ports; i++) model->ports[i] = read_region(r, arena_of(model));
    if (!read_program(r, model, &model->reset) || !read_program(r, model, &model->run))
        return NPU_NO_MEMORY;
    if (r->has_custom_kernel) return "a custom operator's C kernel is only in emitted C";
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

const char *npu_decode(npu_model *model, region file, uint32_t plan) {
    reader header = {file.start, file.start + file.size, 0, 0};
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
    reader r = {commands.start, commands.start + commands.size, header.failed, 0};
    return read_plan(&r, model);
}
