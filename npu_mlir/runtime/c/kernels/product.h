/* What convolutions and matrix products share: their parameters, and what follows the sum. */
#ifndef NPU_PRODUCT_H
#define NPU_PRODUCT_H

#include "kernels/window.h"
#include "npu_access.h"
#include "npu_fixed.h"

/* Weights are (outputs, rows, columns, inputs of a group), or for depthwise (rows, columns,
 * outputs). The bias is int32, or int64 for int16 inputs. Multipliers and int8 shifts come one for
 * each output channel; with NPU_ROUND_FLOAT the multipliers are floats and there are no shifts. */
enum { NPU_INPUT, NPU_WEIGHTS, NPU_BIAS, NPU_MULTIPLIERS, NPU_SHIFTS, NPU_RESIDUAL };
/* What packed weights need: indices, a codebook, or a factor for each block of an int4 filter. */
enum { NPU_WEIGHT_TABLE = NPU_RESIDUAL + 1, NPU_INT4_BLOCK = 32 };
enum { NPU_ROUND_DOUBLE, NPU_ROUND_FLOAT };

/* A fused add: the product is rounded to its own zero point and bounds, then meets `tensor`. */
typedef struct {
    npu_tensor tensor;
    int32_t zero_point, low, high;
    npu_alignment alignment;
} npu_residual;

/* Channels are contiguous in every operand. */
typedef struct {
    npu_tensor input, output;
    npu_window window;
    int32_t groups, weight_zero_point, rounding;
    npu_bounds bounds;
    npu_residual residual;
    int32_t weight_bits; /* of compressed weights */
} npu_product;

NPU_INLINE void npu_finish_real_sums(const npu_product *p, const npu_call *call, float *sums,
                                     npu_run run) {
    if (call->in[NPU_RESIDUAL]) {
        float residual[NPU_RUN];
        npu_load_reals(residual, &p->residual.tensor, call->in[NPU_RESIDUAL], run);
        for (int32_t i = 0; i < run.count; i++) sums[i] += residual[i];
    }
    npu_finish_reals(call->out, &p->output, &p->bounds, sums, run);
}

NPU_INLINE void npu_add_residual(const npu_residual *r, const void *data, int32_t *values,
                                 npu_run run) {
    const npu_alignment *a = &r->alignment;
    int32_t residual[NPU_RUN];
    npu_load_ints(residual, &r->tensor, data, run);
    for (int32_t i = 0; i < run.count; i++) {
        int32_t own = npu_clamp(values[i], r->low - r->zero_point, r->high - r->zero_point);
        int32_t sum =
            npu_align(own, a->left_shift, a->lhs) + npu_align(residual[i], a->left_shift, a->rhs);
        values[i] = npu_rescale(sum, a->output);
    }
}

/* Adds the bias to integer sums, rescales them, adds the residual, and stores the result. */
NPU_INLINE void npu_finish_sums(const npu_product *p, const npu_call *call, int64_t *sums,
                                npu_run run) {
    const int wide = p->input.type == NPU_I16;
    const void *bias = call->in[NPU_BIAS];
    union {
        int32_t ints[NPU_RUN];
        float reals[NPU_RUN];
    } values;
    for (int32_t i = 0, c = run.channel; bias && i < run.count; i++, c++)
        sums[i] += wide ? ((const npu_i64 *)bias)[c] : ((const npu_i32 *)bias)[c];
    if (NPU_WITH_FLOATS && p->rounding == NPU_ROUND_FLOAT) {
        const npu_f32 *scales = (const npu_f32 *)call->in[NPU_MULTIPLIERS] + run.channel;
        for (int32_t i = 0; i < run.count; i++) values.reals[i] = (float)sums[i] * scales[i];
        if (p->output.type == NPU_F32 || p->output.type == NPU_F16) {
            npu_finish_real_sums(p, call, values.reals, run);
            return;
        }
        for (int32_t i = 0; i < run.count; i++) values.ints[i] = npu_round(values.reals[i]);
    } else {
        const npu_i32 *multipliers = (const npu_i32 *)call->in[NPU_MULTIPLIERS] + run.channel;
        const int8_t *shifts = (const int8_t *)call->in[NPU_SHIFTS] + run.channel;
        for (int32_t i = 0; i < run.count; i++) {
            npu_factor factor = {multipliers[i], shifts[i]};
            values.ints[i] =
                wide ? npu_clamp(npu_rescale_wide(sums[i], factor), INT32_MIN, INT32_MAX)
                     : npu_rescale((int32_t)sums[i], factor);
        }
    }
    if (call->in[NPU_RESIDUAL])
        npu_add_residual(&p->residual, call->in[NPU_RESIDUAL], values.ints, run);
    npu_finish_ints(call->out, &p->output, &p->bounds, values.ints, run);
}

/* Never -0, so that products with the padding would change no sum. */
NPU_INLINE void npu_start_real_sums(const npu_call *call, float *sums, npu_run run) {
    const npu_f32 *bias = (const npu_f32 *)call->in[NPU_BIAS];
    for (int32_t i = 0; i < run.count; i++) sums[i] = bias ? bias[run.channel + i] + 0.0f : 0;
}

#ifdef NPU_CHECKS
/* What every product has, however its weights are stored. */
static int has_product_tensors(const site *s, const npu_product *p) {
    const npu_residual *r = &p->residual;
    if (!has_output(s, &p->output) || !has_input(s, NPU_INPUT, &p->input, shape_of(&p->input)))
        return 0;
    if (!is_contiguous(&p->input) || !is_contiguous(&p->output)) return 0;
    if (!is_window(&p->window, &p->output) || !within(p->weight_zero_point, -255, 255)) return 0;
    if (!is_given(s, NPU_RESIDUAL)) return 1;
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
    return has_table(s, NPU_WEIGHTS, count, size) && !is_given(s, NPU_WEIGHT_TABLE);
}

static int has_sparse_weights(const site *s, const npu_product *p, int32_t size) {
    const int64_t groups = times(taps_of(&p->window), (p->input.channels / p->groups + 3) / 4);
    return has_table(s, NPU_WEIGHTS, times(p->output.channels, 2 * groups), size) &&
           has_table(s, NPU_WEIGHT_TABLE, times(p->output.channels, (groups + 1) / 2), 1);
}

static int has_int4_weights(const site *s, const npu_product *p) {
    const int64_t depth = p->input.channels / p->groups;
    const int64_t taps = times(taps_of(&p->window), p->output.channels);
    const int64_t blocks = (depth + NPU_INT4_BLOCK - 1) / NPU_INT4_BLOCK;
    return has_table(s, NPU_WEIGHTS, times(taps, (depth + 1) / 2), 1) &&
           may_have_table(s, NPU_WEIGHT_TABLE, times(taps, blocks), 1);
}

static int has_codes(const site *s, const npu_product *p, int64_t rows, int64_t length) {
    return within(p->weight_bits, 1, 8) &&
           has_table(s, NPU_WEIGHTS, times(rows, (length * p->weight_bits + 7) / 8), 1) &&
           has_table(s, NPU_MULTIPLIERS, p->output.channels, 4) &&
           may_have_table(s, NPU_WEIGHT_TABLE, 1 << p->weight_bits, 4);
}

static int check_npu_product(const site *s, const npu_product *p) {
    const int32_t inputs = p->input.channels, outputs = p->output.channels;
    const int32_t groups = is_depthwise(kernel_of(s)) ? outputs : p->groups;
    if (!has_product_tensors(s, p) || !within(groups, 1, inputs)) return 0;
    if (inputs % groups || outputs % groups || outputs > MAX_FILTER) return 0;
    if (is_depthwise(kernel_of(s)) && inputs != outputs) return 0;
    const int64_t filter = times(taps_of(&p->window), inputs / groups);
    const int64_t count = times(filter, outputs);
    if (!within(filter, 1, MAX_FILTER) || !may_have_table(s, NPU_BIAS, outputs, 4)) return 0;
    const int on_reals = p->input.type == NPU_F32;
    const int on_ints =
        (p->input.type == NPU_I8 || p->input.type == NPU_I16) && can_finish_sums(s, p);
    switch (kernel_of(s)) {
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
    case NPU_KERNEL_int4_conv: return on_ints && has_int4_weights(s, p);
    case NPU_KERNEL_compressed_conv: return has_codes(s, p, outputs, filter);
    case NPU_KERNEL_compressed_depthwise: return has_codes(s, p, filter, outputs);
    default: return 0;
    }
}
#endif

#endif
