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
enum { NPU_WEIGHT_TABLE = NPU_RESIDUAL + 1 }; /* what packed weights need: indices, or a codebook */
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
    if (p->rounding == NPU_ROUND_FLOAT) {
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

NPU_INLINE void npu_start_real_sums(const npu_call *call, float *sums, npu_run run) {
    const npu_f32 *bias = (const npu_f32 *)call->in[NPU_BIAS];
    for (int32_t i = 0; i < run.count; i++) sums[i] = bias ? bias[run.channel + i] : 0;
}

#endif
