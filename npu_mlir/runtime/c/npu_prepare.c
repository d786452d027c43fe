/* Fits a decoded model to the processor: picks each call's kernel and packs its constants. */
#include "npu_model.h"

#include <string.h>

#define AS_ADDRESS(name) &npu_##name,
static const npu_variant *const built[] = {NPU_VARIANTS(AS_ADDRESS)};

static int can_run(const char *variant) {
    for (uint32_t i = 0; npu_variant_name(i); i++)
        if (!strcmp(npu_variant_name(i), variant)) return 1;
    return 0;
}

const char *npu_fastest_built(void) {
    size_t i = 0;
    while (i + 1 < sizeof built / sizeof *built && !can_run(built[i]->name)) i++;
    return built[i]->name;
}

/* Weights that are computed, that are copied into the arena or that move with a loop can't be
 * packed. */
static int has_fixed_constants(const npu_model *model, const command *c) {
    for (int i = NPU_WEIGHTS; i <= NPU_WEIGHT_TABLE; i++) {
        if (i == NPU_RESIDUAL) continue;
        if (c->call.in[i] &&
            (uintptr_t)c->call.in[i] - (uintptr_t)model->weights.start >= model->weights.size)
            return 0;
        for (int level = 0; level < MAX_DEPTH; level++)
            if (c->steps[FIRST_INPUT + i][level]) return 0;
    }
    return 1;
}

static int pack_alike(const command *a, const command *b) {
    return !memcmp(a->call.in + NPU_WEIGHTS, b->call.in + NPU_WEIGHTS,
                   (NPU_SHIFTS + 1 - NPU_WEIGHTS) * sizeof(void *)) &&
           a->call.in[NPU_WEIGHT_TABLE] == b->call.in[NPU_WEIGHT_TABLE] && a->kernel == b->kernel &&
           !a->call.in[NPU_RESIDUAL] == !b->call.in[NPU_RESIDUAL] &&
           !memcmp(&a->call.channels, &b->call.channels, sizeof(npu_span)) &&
           !memcmp(&a->parameters, &b->parameters, sizeof a->parameters);
}

/* Calls on different rows of one layer share what the first of them packs. */
static const command *first_alike(const command *first, const command *c) {
    while (first < c && !(first->packed.size && pack_alike(first, c))) first++;
    return first;
}

/* All the packed constants form one block, in the order of their use. */
static const char *pack(npu_model *model) {
    command *const first = model->run.commands, *const end = first + model->run.length;
    size_t total = 0;
    for (command *c = first; c < end; c++) {
        const npu_packing_kernel *kernel = &model->variant->packing[c->kernel];
        if (!c->function || !kernel->pack || !has_fixed_constants(model, c)) continue;
        c->packed.size = (uint32_t)kernel->pack(&c->parameters, &c->call, NULL);
        if (first_alike(first, c) == c) total += c->packed.size + -c->packed.size % ALIGNMENT;
    }
    if (!npu_allocate(&model->packed, total)) return NPU_NO_MEMORY;
    uint8_t *next = model->packed.start;
    for (command *c = first; c < end; c++) {
        if (!c->packed.size) continue;
        const command *owner = first_alike(first, c);
        const uint32_t most = c->packed.size;
        c->packed = owner->packed;
        if (owner != c) continue;
        const size_t size = model->variant->packing[c->kernel].pack(&c->parameters, &c->call, next);
        c->packed = size ? (region){next, (uint32_t)size} : (region){NULL, most};
        next += c->packed.size + -c->packed.size % ALIGNMENT;
    }
    return NULL;
}

static void lend_scratch(npu_model *model, command *c, int32_t bytes) {
    c->takes_scratch = 1;
    model->scratch_bytes = npu_max(model->scratch_bytes, (bytes + ALIGNMENT - 1) & -ALIGNMENT);
}

/* Of a vector kernel that packs nothing. */
static int32_t special_scratch(const command *c) {
    return c->kernel == NPU_KERNEL_attention
               ? (int32_t)npu_attention_scratch(&c->parameters.attention)
               : 0;
}

static void adopt_kernel(npu_model *model, command *c) {
    const npu_packing_kernel *kernel = &model->variant->packing[c->kernel];
    const npu_special_kernel *special = &model->variant->special[c->kernel];
    const npu_needs needs = c->packed.start ? kernel->needs(c->packed.start) : (npu_needs){0, 0, 1};
    if (c->packed.start) {
        c->function = kernel->run;
        c->call.in[NPU_WEIGHTS] = c->packed.start;
        lend_scratch(model, c, needs.scratch);
    } else if (special->run && special->accepts(&c->parameters)) {
        c->function = special->run;
        if (special_scratch(c)) lend_scratch(model, c, special_scratch(c));
    }
    c->sharing = npu_sharing_of(c, needs.rows);
}

const char *npu_prepare(npu_model *model, const char *variant) {
    if (!can_run(variant)) return "this processor cannot run that variant of the kernels";
    for (size_t i = 0; i < sizeof built / sizeof *built; i++)
        if (!strcmp(built[i]->name, variant)) model->variant = built[i];
    if (!model->variant) return "the runtime was built without that variant of the kernels";
    const char *problem = pack(model);
    for (uint32_t i = 0; !problem && i < model->run.length; i++)
        if (model->run.commands[i].function) adopt_kernel(model, &model->run.commands[i]);
    return problem;
}

int npu_model_vector_call(const npu_model *model, uint32_t index, npu_vector_call *found) {
    if (index >= model->run.length || !model->run.commands[index].function) return 0;
    const command *c = &model->run.commands[index];
    *found = (npu_vector_call){c->packed.start, c->packed.size, (size_t)special_scratch(c)};
    if (!c->packed.start) return c->function == model->variant->special[c->kernel].run;
    found->scratch_bytes =
        (size_t)model->variant->packing[c->kernel].needs(c->packed.start).least_scratch;
    return 1;
}
