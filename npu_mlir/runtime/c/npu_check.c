/* Proves, before anything is packed or run, that no call leaves the arena or the weights.
 *
 * Addresses and rows move linearly with the loops, so their extremes are found without running
 * them. What only data decides, such as an index from a table, the kernels clamp. */
#define NPU_CHECKS
#define NPU_KERNEL static inline
#include "npu_check.h"
#include "npu_model.h"

struct site {
    const npu_model *model;
    const command *c;
    uint32_t depth, counts[MAX_DEPTH]; /* of the loops around it */
};

static uint32_t kernel_of(const site *s) {
    return s->c->kernel;
}

static int is_given(const site *s, int input) {
    return s->c->call.in[input] != NULL;
}

static reach extended(reach r, int64_t count, int64_t step) {
    const int64_t distance = times(count > 0 ? count - 1 : 0, step);
    return distance < 0 ? (reach){r.low + distance, r.high} : (reach){r.low, r.high + distance};
}

static reach over_loops(const site *s, reach r, const int32_t *steps) {
    for (uint32_t level = 0; level < s->depth; level++)
        r = extended(r, s->counts[level], steps[level]);
    return r;
}

static const void *start_of(const site *s, int operand) {
    const npu_call *call = &s->c->call;
    if (operand >= FIRST_INPUT) return call->in[operand - FIRST_INPUT];
    return operand == OUTPUT ? call->out : call->scratch;
}

static int holds(const site *s, int operand, reach elements, int32_t size) {
    const uintptr_t start = (uintptr_t)start_of(s, operand);
    const int32_t *steps = s->c->steps[operand];
    region space = {s->model->arena.start, s->model->arena.size};
    if (start - (uintptr_t)space.start > space.size) space = s->model->weights;
    if (!start || start % size) return 0;
    for (uint32_t level = 0; level < s->depth; level++)
        if (steps[level] % size) return 0;
    const int64_t offset = (int64_t)(start - (uintptr_t)space.start);
    reach bytes = {offset + elements.low * size, offset + (elements.high + 1) * size};
    bytes = over_loops(s, bytes, steps);
    return bytes.low >= 0 && bytes.high <= space.size && bytes.high - bytes.low < INT32_MAX;
}

static int has_table(const site *s, int input, int64_t count, int32_t size) {
    return count <= s->c->sizes[FIRST_INPUT + input] / (uint32_t)size &&
           holds(s, FIRST_INPUT + input, (reach){0, count - 1}, size);
}

static int may_have_table(const site *s, int input, int64_t count, int32_t size) {
    return !is_given(s, input) || has_table(s, input, count, size);
}

static int has_tensor(const site *s, int operand, const npu_tensor *t, shape used) {
    if (!within(t->type, NPU_I8, NPU_U64) || t->ring < 0) return 0;
    if (!within(t->zero_point, INT16_MIN, INT16_MAX)) return 0;
    if (!within(used.height, 0, MAX_POSITION) || !within(used.width, 0, MAX_POSITION)) return 0;
    const int64_t count = times(times(used.height, used.width), used.channels);
    if (used.channels < 0 || count > MAX_POSITION) return 0;
    if (!count) return start_of(s, operand) != NULL;
    reach r = {0, 0};
    r = extended(r, t->ring ? npu_min(t->ring, used.height) : used.height, t->row_stride);
    r = extended(r, used.width, t->pixel_stride);
    r = extended(r, used.channels, t->channel_stride);
    return holds(s, operand, r, npu_type_size(t->type));
}

static int has_input(const site *s, int input, const npu_tensor *t, shape used) {
    return has_tensor(s, FIRST_INPUT + input, t, used);
}

static int stays_inside(const site *s, const npu_tensor *t) {
    const command *c = s->c;
    reach rows = over_loops(s, (reach){c->call.rows.begin, c->call.rows.end}, c->row_steps);
    if (c->call.rows.begin > c->call.rows.end) return 0;
    if (rows.low < -MAX_POSITION || rows.high > MAX_POSITION) return 0;
    if (rows.high - rows.low > MAX_POSITION) return 0;
    if (c->row_limit) rows = (reach){0, npu_min((int32_t)rows.high, c->row_limit)};
    return t->height > 0 && t->width > 0 && t->channels > 0 && rows.low >= 0 &&
           rows.high <= t->height &&
           within(c->call.channels.end, c->call.channels.begin, t->channels);
}

static int has_output(const site *s, const npu_tensor *t) {
    return stays_inside(s, t) && has_tensor(s, OUTPUT, t, shape_of(t));
}

/* A kernel with a new type of parameters does not build until it has a check. */
#define AS_CASE(name, type, reads)                                                                 \
    case NPU_KERNEL_##name:                                                                        \
        return check_##type(s, &s->c->parameters.name) ? NULL                                      \
                                                       : "a call of " #name                        \
                                                         " does not fit its operands";

static const char *check_call(const site *s) {
    switch (s->c->kernel) { NPU_KERNELS(AS_CASE) }
    return "a call has no kernel";
}

static const char *check_commands(site s, const command *c, uint32_t length) {
    const char *problem = NULL;
    for (const command *end = c + length; c < end && !problem; c += 1 + c->length) {
        site inner = s;
        inner.c = c;
        if (c->function) {
            problem = check_call(&inner);
        } else if (c->length) {
            inner.counts[inner.depth++] = c->count;
            problem = check_commands(inner, c + 1, c->length);
        }
    }
    return problem;
}

const char *npu_check(const npu_model *model) {
    const site top = {.model = model};
    const char *problem = check_commands(top, model->reset.commands, model->reset.length);
    return problem ? problem : check_commands(top, model->run.commands, model->run.length);
}
