/* Proves, before anything is packed or run, that no call leaves the arena or the weights.
 *
 * Addresses and rows move linearly with the loops, so their extremes are found without running
 * them. What only data decides, such as an index from a table, the kernels clamp. */
#include "npu_model.h"

/* Within these, the kernels' 32-bit arithmetic on positions cannot overflow. */
enum { MAX_POSITION = 1 << 30, MAX_STRIDE = 1 << 24, MAX_FILTER = 1 << 27, MAX_FRAME = 1 << 14 };

typedef struct {
    const npu_model *model;
    const command *c;
    uint32_t depth, counts[MAX_DEPTH]; /* of the loops around it */
} site;

typedef struct {
    int32_t height, width, channels;
} shape;

/* The least and the largest of some offsets. */
typedef struct {
    int64_t low, high;
} reach;

static int within(int64_t x, int64_t low, int64_t high) {
    return low <= x && x <= high;
}

/* Saturates where any check fails, so that products can be nested. */
static int64_t times(int64_t a, int64_t b) {
    return npu_clamp(a * b, INT32_MIN, INT32_MAX);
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

/* Whether these elements of an operand are aligned and inside its space, at every iteration. */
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
    return holds(s, FIRST_INPUT + input, (reach){0, count - 1}, size);
}

static int may_have_table(const site *s, int input, int64_t count, int32_t size) {
    return !s->c->call.in[input] || has_table(s, input, count, size);
}

static shape shape_of(const npu_tensor *t) {
    return (shape){t->height, t->width, t->channels};
}

/* `used` is the part that the kernel addresses, which the tensor's own shape need not be. */
static int has_tensor(const site *s, int operand, const npu_tensor *t, shape used) {
    if (!within(t->type, NPU_I8, NPU_BOOL) || t->ring < 0) return 0;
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

/* Whether the call's rows and channels lie inside a tensor that is not empty. */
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

static int is_contiguous(const npu_tensor *t) {
    return t->channel_stride == 1 || t->channels == 1;
}

static int is_copyable(const npu_tensor *from, const npu_tensor *to) {
    return npu_type_size(from->type) == npu_type_size(to->type);
}

static int is_factor(npu_factor factor) {
    return within(factor.shift, -48, 32);
}

static int is_alignment(const npu_alignment *a) {
    return within(a->left_shift, 0, 30) && is_factor(a->lhs) && is_factor(a->rhs) &&
           is_factor(a->output);
}

static int is_window_axis(const npu_window_axis *axis, int32_t outputs) {
    if (axis->size < 0 || !within(axis->padding, -MAX_STRIDE, MAX_STRIDE)) return 0;
    if (!within(axis->stride, 1, MAX_STRIDE) || !within(axis->dilation, 1, MAX_STRIDE)) return 0;
    return times(outputs, axis->stride) + times(axis->size, axis->dilation) <= MAX_POSITION;
}

static int is_window(const npu_window *window, const npu_tensor *output) {
    return is_window_axis(&window->rows, output->height) &&
           is_window_axis(&window->columns, output->width);
}

static int64_t taps_of(const npu_window *window) {
    return times(window->rows.size, window->columns.size);
}

static int check_gather(const site *s, const npu_map *p) {
    const shape used = {p->output.height, p->input.width, p->output.channels};
    return has_output(s, &p->output) && used.width > 0 && has_input(s, 0, &p->input, used) &&
           is_copyable(&p->input, &p->output) && has_table(s, 1, p->output.width, 4);
}

static int check_npu_map(const site *s, const npu_map *p) {
    const npu_tensor *input = &p->input;
    if (s->c->kernel == NPU_KERNEL_gather) return check_gather(s, p);
    if (!has_output(s, &p->output) || !has_input(s, 0, input, shape_of(&p->output))) return 0;
    switch (s->c->kernel) {
    case NPU_KERNEL_copy: return is_copyable(input, &p->output);
    case NPU_KERNEL_lookup:
        return input->type == NPU_I8 && input->zero_point == INT8_MIN &&
               has_table(s, 1, 256, p->output.type == NPU_I16 ? 2 : 1);
    case NPU_KERNEL_interpolate:
        return input->type == NPU_I16 && !input->zero_point && within(p->function, 0, 16) &&
               has_table(s, 1, (65536 >> p->function) + 1, 2);
    case NPU_KERNEL_sigmoid_int: return within(p->factor.shift, 0, 31) && has_table(s, 1, 256, 2);
    default: return is_factor(p->factor);
    }
}

static int check_npu_choice(const site *s, const npu_choice *p) {
    const shape used = shape_of(&p->output);
    return has_output(s, &p->output) && has_input(s, 0, &p->condition, used) &&
           has_input(s, 1, &p->chosen, used) && has_input(s, 2, &p->otherwise, used) &&
           is_copyable(&p->chosen, &p->output) && is_copyable(&p->otherwise, &p->output);
}

static int check_npu_binary(const site *s, const npu_binary *p) {
    const shape used = shape_of(&p->output);
    return has_output(s, &p->output) && has_input(s, 0, &p->lhs, used) &&
           has_input(s, 1, &p->rhs, used) && is_alignment(&p->alignment);
}

static int check_npu_matmul(const site *s, const npu_matmul *p) {
    const npu_tensor *output = &p->output;
    const shape lhs = {output->height, output->width, p->lhs.channels};
    const shape rhs = {output->height, p->lhs.channels, output->channels};
    return has_output(s, output) && has_input(s, 0, &p->lhs, lhs) &&
           has_input(s, 1, &p->rhs, rhs) && is_factor(p->factor);
}

static int check_npu_reduce(const site *s, const npu_reduce *p) {
    const int32_t channels = p->output.channels;
    if (p->input.channels != channels || !has_input(s, 0, &p->input, shape_of(&p->input))) return 0;
    if (!within(p->function, NPU_SUM, NPU_ARGMIN) || !is_factor(p->factor)) return 0;
    if (s->c->kernel != NPU_KERNEL_running_int && s->c->kernel != NPU_KERNEL_running_real)
        return has_output(s, &p->output) && is_window(&p->window, &p->output);
    return stays_inside(s, &p->input) &&
           has_tensor(s, OUTPUT, &p->output, (shape){1, 1, channels}) &&
           holds(s, SCRATCH, (reach){0, channels - 1}, 8);
}

static int check_npu_line(const site *s, const npu_line *p) {
    if (!has_output(s, &p->output) || p->input.channels != p->output.channels) return 0;
    if (!has_input(s, 0, &p->input, shape_of(&p->output)) || !is_factor(p->factor)) return 0;
    if (s->c->kernel != NPU_KERNEL_softmax_int) return within(p->epsilon.shift, 0, 62);
    return p->input.type <= NPU_I16 && has_table(s, 1, p->input.type == NPU_I16 ? 512 : 256, 4);
}

static int check_npu_resize(const site *s, const npu_resize *p) {
    const shape used = {p->input.height, p->input.width, p->output.channels};
    const int64_t down = times(p->output.height, p->row_taps);
    const int64_t across = times(p->output.width, p->column_taps);
    return has_output(s, &p->output) && used.height > 0 && used.width > 0 && down > 0 &&
           across > 0 && has_input(s, 0, &p->input, used) &&
           has_table(s, NPU_ROW_INDICES, down, 4) && has_table(s, NPU_ROW_WEIGHTS, down, 4) &&
           has_table(s, NPU_COLUMN_INDICES, across, 4) &&
           has_table(s, NPU_COLUMN_WEIGHTS, across, 4);
}

/* What every product has, however its weights are stored. */
static int has_product_tensors(const site *s, const npu_product *p) {
    const npu_residual *r = &p->residual;
    if (!has_output(s, &p->output) || !has_input(s, NPU_INPUT, &p->input, shape_of(&p->input)))
        return 0;
    if (!is_contiguous(&p->input) || !is_contiguous(&p->output)) return 0;
    if (!is_window(&p->window, &p->output) || !within(p->weight_zero_point, -255, 255)) return 0;
    if (!s->c->call.in[NPU_RESIDUAL]) return 1;
    return has_input(s, NPU_RESIDUAL, &r->tensor, shape_of(&p->output)) &&
           (r->tensor.channel_stride == 1 || p->output.channels == 1) &&
           is_alignment(&r->alignment);
}

static int can_finish_sums(const site *s, const npu_product *p) {
    const int32_t channels = p->output.channels;
    return may_have_table(s, NPU_BIAS, channels, p->input.type == NPU_I16 ? 8 : 4) &&
           has_table(s, NPU_MULTIPLIERS, channels, 4) &&
           (p->rounding == NPU_ROUND_FLOAT || has_table(s, NPU_SHIFTS, channels, 1));
}

static int has_dense_weights(const site *s, int64_t count, int32_t size) {
    return has_table(s, NPU_WEIGHTS, count, size) && !s->c->call.in[NPU_WEIGHT_TABLE];
}

static int has_sparse_weights(const site *s, const npu_product *p, int32_t size) {
    const int64_t groups = times(taps_of(&p->window), (p->input.channels / p->groups + 3) / 4);
    return has_table(s, NPU_WEIGHTS, times(p->output.channels, 2 * groups), size) &&
           has_table(s, NPU_WEIGHT_TABLE, times(p->output.channels, (groups + 1) / 2), 1);
}

static int has_codes(const site *s, const npu_product *p, int64_t rows, int64_t length) {
    return within(p->weight_bits, 1, 8) &&
           has_table(s, NPU_WEIGHTS, times(rows, (length * p->weight_bits + 7) / 8), 1) &&
           has_table(s, NPU_MULTIPLIERS, p->output.channels, 4) &&
           may_have_table(s, NPU_WEIGHT_TABLE, 1 << p->weight_bits, 4);
}

static int check_npu_product(const site *s, const npu_product *p) {
    const int32_t inputs = p->input.channels, outputs = p->output.channels;
    const int32_t groups = is_depthwise(s->c->kernel) ? outputs : p->groups;
    if (!has_product_tensors(s, p) || !within(groups, 1, inputs)) return 0;
    if (inputs % groups || outputs % groups || outputs > MAX_FILTER) return 0;
    if (is_depthwise(s->c->kernel) && inputs != outputs) return 0;
    const int64_t filter = times(taps_of(&p->window), inputs / groups);
    const int64_t count = times(filter, outputs);
    if (!within(filter, 1, MAX_FILTER) || !may_have_table(s, NPU_BIAS, outputs, 4)) return 0;
    const int on_reals = p->input.type == NPU_F32;
    const int on_ints =
        (p->input.type == NPU_I8 || p->input.type == NPU_I16) && can_finish_sums(s, p);
    switch (s->c->kernel) {
    case NPU_KERNEL_conv_int:
    case NPU_KERNEL_depthwise_int: return on_ints && has_dense_weights(s, count, 1);
    case NPU_KERNEL_conv_real: return on_reals && has_dense_weights(s, count, 4);
    case NPU_KERNEL_depthwise_real:
        return (on_reals || p->input.type == NPU_F16) && has_dense_weights(s, count, 4);
    case NPU_KERNEL_conv_half:
    case NPU_KERNEL_depthwise_half: return has_dense_weights(s, count, 2);
    case NPU_KERNEL_sparse_conv_int: return on_ints && has_sparse_weights(s, p, 1);
    case NPU_KERNEL_sparse_conv_real: return on_reals && has_sparse_weights(s, p, 4);
    case NPU_KERNEL_sparse_conv_half: return has_sparse_weights(s, p, 2);
    case NPU_KERNEL_compressed_conv: return has_codes(s, p, outputs, filter);
    case NPU_KERNEL_compressed_depthwise: return has_codes(s, p, filter, outputs);
    default: return 0;
    }
}

/* The frame has passed `has_input`. */
static int is_camera(const site *s, const npu_camera *camera, const npu_tensor *frame) {
    const npu_channels *order = &camera->order;
    const int32_t down = camera->rows.phase, across = camera->columns.phase;
    if (npu_type_size(frame->type) != 1 || frame->channels < 1 || !is_contiguous(frame)) return 0;
    if (!within(order->c0 | order->c1 | order->c2 | order->c3, 0, NPU_PIXEL - 1)) return 0;
    if (!s->c->call.in[NPU_CHROMA] || !frame->height || !frame->width) return 1;
    if (!within(down | across, 0, 1) || camera->chroma.channel_stride != 1) return 0;
    const shape pairs = {(frame->height + down + 1) / 2, (frame->width + across + 1) / 2, 2};
    return has_input(s, NPU_CHROMA, &camera->chroma, pairs) &&
           npu_type_size(camera->chroma.type) == 1;
}

static int check_npu_image(const site *s, const npu_image *p) {
    const npu_tensor *frame = &p->input;
    if (!has_output(s, &p->output) || p->output.channels > NPU_PIXEL) return 0;
    if (!has_input(s, NPU_FRAME, frame, shape_of(frame)) || !is_camera(s, &p->camera, frame))
        return 0;
    if (!s->c->call.in[NPU_REGION]) return is_window(&p->window, &p->output);
    return within(frame->height, 1, MAX_FRAME) && within(frame->width, 1, MAX_FRAME) &&
           has_table(s, NPU_REGION, 4, 4);
}

static int check_npu_image_product(const site *s, const npu_image_product *p) {
    const npu_product *product = &p->product;
    const int64_t filter = times(taps_of(&product->window), p->depth);
    return has_product_tensors(s, product) && is_camera(s, &p->camera, &product->input) &&
           within(p->depth, 1, NPU_PIXEL) && within(filter, 1, MAX_FILTER) &&
           has_table(s, NPU_WEIGHTS, times(filter, product->output.channels), 1) &&
           can_finish_sums(s, product);
}

/* A kernel with a new type of parameters does not build until it has a check. */
#define AS_CASE(name, type)                                                                        \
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
