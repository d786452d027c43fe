/* Splits a call among threads. Every output is computed as on one thread, so results are equal. */
#include "npu_model.h"

#include <string.h>

/* Rough cycles. A part must outweigh handing it over, and moving its data between caches. */
enum { LEAST_PART = 3000, BALANCED_PART = 200000, CHANNEL_GRAIN = 64 };

typedef struct {
    const command *c;
    npu_call call;
    int32_t parts;
} job;

static double taps(const npu_window *window) {
    return (double)window->rows.size * window->columns.size;
}

static int is_product(const command *c) {
    return c->kernel == NPU_KERNEL_conv_int || c->kernel == NPU_KERNEL_conv_real ||
           c->kernel == NPU_KERNEL_sparse_conv_int || c->kernel == NPU_KERNEL_sparse_conv_real ||
           c->kernel == NPU_KERNEL_conv_half || c->kernel == NPU_KERNEL_compressed_conv ||
           c->kernel == NPU_KERNEL_sparse_conv_half || c->kernel == NPU_KERNEL_int4_conv ||
           c->kernel == NPU_KERNEL_token_conv || is_depthwise(c->kernel);
}

static double product_cycles(const command *c) {
    const npu_product *p = &c->parameters.conv_int;
    const int32_t depth = is_depthwise(c->kernel) ? 4 : p->input.channels / npu_max(p->groups, 1);
    const double macs = taps(&p->window) * depth;
    if (!c->packed.start) return p->output.width * (macs + 8);
    const int32_t rate = p->input.type == NPU_I8 ? 64 : p->input.type == NPU_I16 ? 32 : 16;
    const double computing = p->output.width * (macs / rate + 0.3);
    const double reading = c->packed.size / 16.0 / p->output.height / p->output.channels;
    return computing > reading ? computing : reading;
}

/* For one element. */
static double moving_cycles(const npu_map *p) {
    return 0.05 * (npu_type_size(p->input.type) + npu_type_size(p->output.type));
}

static int works_on_lines(const command *c) {
    return c->kernel == NPU_KERNEL_softmax_int || c->kernel == NPU_KERNEL_softmax_real ||
           c->kernel == NPU_KERNEL_normalize_int || c->kernel == NPU_KERNEL_normalize_real;
}

/* These give all the channels of their rows, and their portable forms use no scratch. */
static int works_on_tokens(const command *c) {
    return c->kernel == NPU_KERNEL_tokenwise || c->kernel == NPU_KERNEL_attention;
}

/* For one channel of one row. It is zero for kernels that are not known to be safe to split. */
static double cycles(const command *c) {
    const any_parameters *p = &c->parameters;
    if (is_product(c)) return product_cycles(c);
    if (works_on_lines(c)) return p->softmax_int.output.width * 3.0;
    switch (c->kernel) {
    case NPU_KERNEL_copy:
    case NPU_KERNEL_gather:
    case NPU_KERNEL_convert_real:
    case NPU_KERNEL_dequantize: return p->copy.output.width * moving_cycles(&p->copy);
    case NPU_KERNEL_requantize:
        return p->copy.output.width *
               (npu_changes_scale(p->copy.factor) ? 0.5 : moving_cycles(&p->copy));
    case NPU_KERNEL_quantize:
    case NPU_KERNEL_lookup: return p->copy.output.width * 0.4;
    case NPU_KERNEL_interpolate:
    case NPU_KERNEL_sigmoid_int:
    case NPU_KERNEL_unary_real: return p->copy.output.width * 2.0;
    case NPU_KERNEL_select: return p->select.output.width * 0.7;
    case NPU_KERNEL_binary_int:
    case NPU_KERNEL_binary_real: return p->binary_int.output.width * 0.5;
    case NPU_KERNEL_reduce_int:
    case NPU_KERNEL_reduce_real:
        return p->reduce_int.output.width * taps(&p->reduce_int.window) * 0.07 *
               npu_type_size(p->reduce_int.input.type);
    case NPU_KERNEL_resize_int:
    case NPU_KERNEL_resize_real: return p->resize_int.output.width * 1.5;
    case NPU_KERNEL_matmul_int:
    case NPU_KERNEL_matmul_real:
        return 0.15 * p->matmul_int.output.width * p->matmul_int.lhs.channels;
    case NPU_KERNEL_tokenwise: return 1.5;
    case NPU_KERNEL_attention:
        return 0.05 * (p->attention.output.width + 4) * p->attention.keys.width;
    case NPU_KERNEL_aipp: return p->aipp.output.width * 2.0;
    case NPU_KERNEL_aipp_conv:
        return p->aipp_conv.product.output.width * taps(&p->aipp_conv.product.window) * 0.5;
    default: return 0;
    }
}

static int same_places(const npu_tensor *a, const npu_tensor *b) {
    return npu_type_size(a->type) == npu_type_size(b->type) && a->ring == b->ring &&
           a->row_stride == b->row_stride && a->pixel_stride == b->pixel_stride &&
           a->channel_stride == b->channel_stride;
}

static int is_elementwise(const command *c) {
    const any_parameters *p = &c->parameters;
    if (works_on_lines(c)) return same_places(&p->softmax_int.input, &p->softmax_int.output);
    switch (c->kernel) {
    case NPU_KERNEL_convert_real:
    case NPU_KERNEL_interpolate:
    case NPU_KERNEL_sigmoid_int:
    case NPU_KERNEL_lookup:
    case NPU_KERNEL_requantize:
    case NPU_KERNEL_unary_real: return same_places(&p->copy.input, &p->copy.output);
    case NPU_KERNEL_tokenwise:
        return same_places(&p->tokenwise.input, &p->tokenwise.output) &&
               c->call.in[NPU_GATE] != c->call.out;
    case NPU_KERNEL_binary_int:
    case NPU_KERNEL_binary_real:
        return (c->call.in[0] != c->call.out ||
                same_places(&p->binary_int.lhs, &p->binary_int.output)) &&
               (c->call.in[1] != c->call.out ||
                same_places(&p->binary_int.rhs, &p->binary_int.output));
    default: return 0;
    }
}

/* An output may overwrite an input that it has finished with, which takes the rows in order. */
static int overwrites_input(const command *c) {
    const uintptr_t out = (uintptr_t)c->call.out;
    for (int i = 0; i < NPU_MAX_INPUTS; i++) {
        const uintptr_t in = (uintptr_t)c->call.in[i];
        if (!in || in >= out + c->sizes[OUTPUT] || out >= in + c->sizes[FIRST_INPUT + i]) continue;
        const npu_product *p = &c->parameters.conv_int;
        const int in_place = is_product(c)
                                 ? i == NPU_RESIDUAL && same_places(&p->residual.tensor, &p->output)
                                 : is_elementwise(c);
        if (in != out || !in_place ||
            memcmp(c->steps[OUTPUT], c->steps[FIRST_INPUT + i], sizeof *c->steps))
            return 1;
    }
    return 0;
}

/* Each thread reads all the weights if rows are split, and all the input if channels are. */
static int prefers_channels(const command *c, int32_t rows) {
    const npu_product *p = &c->parameters.conv_int;
    if (rows == 1) return 1;
    if (!is_product(c) || p->groups != 1) return 0;
    return c->packed.start && c->packed.size > 8.0 * rows * p->output.width * p->input.channels *
                                                   npu_type_size(p->input.type);
}

sharing npu_sharing_of(const command *c, int32_t row_grain) {
    const int32_t rows = c->call.rows.end - c->call.rows.begin;
    const int32_t channels = c->call.channels.end - c->call.channels.begin;
    const double parts = cycles(c) * rows * channels / LEAST_PART;
    const int by_rows = works_on_lines(c) || works_on_tokens(c) || channels < 2 * CHANNEL_GRAIN ||
                        !prefers_channels(c, rows);
    sharing s = {1, by_rows, by_rows ? row_grain : CHANNEL_GRAIN};
    const int shares_scratch = c->call.scratch && !c->takes_scratch && !works_on_tokens(c);
    if (parts < 2 || overwrites_input(c) || shares_scratch) return s;
    s.parts = parts < 1 << 30 ? (int32_t)parts : 1 << 30;
    return s;
}

static npu_span part_of(npu_span whole, int32_t grain, int32_t part, int32_t parts) {
    const int64_t grains = (whole.end - whole.begin + grain - 1) / grain;
    npu_span span = {whole.begin + (int32_t)(grains * part / parts) * grain,
                     npu_clamp(whole.begin + grains * (part + 1) / parts * grain, 0, whole.end)};
    return span;
}

static void run_part(const void *argument, int32_t part, int32_t thread) {
    const job *j = argument;
    npu_call call = j->call;
    if (j->c->sharing.by_rows)
        call.rows = part_of(call.rows, j->c->sharing.grain, part, j->parts);
    else
        call.channels = part_of(call.channels, j->c->sharing.grain, part, j->parts);
    if (j->c->takes_scratch)
        call.scratch = (uint8_t *)call.scratch + (size_t)thread * call.scratch_bytes;
    j->c->function(&j->c->parameters, &call);
}

/* Long calls come in more parts than there are threads, in case one thread is slower. */
void npu_run_shared(npu_model *model, const command *c, const npu_call *call) {
    const int32_t rounds =
        npu_clamp(c->sharing.parts / (BALANCED_PART / LEAST_PART) / model->threads, 1, 2);
    const npu_span whole = c->sharing.by_rows ? call->rows : call->channels;
    const int32_t grains = (whole.end - whole.begin + c->sharing.grain - 1) / c->sharing.grain;
    const int32_t parts =
        npu_min(npu_min(c->sharing.parts, grains), npu_min(rounds * model->threads, NPU_MAX_TASKS));
    const job j = {c, *call, parts};
    model->help += npu_pool_run(model->pool, run_part, &j, parts) ? 1 : parts > 1 ? -1 : 0;
}
