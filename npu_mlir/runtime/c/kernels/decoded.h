/* Float convolutions whose weights are decoded as they are used, a short run at a time. */
#ifndef NPU_DECODED_H
#define NPU_DECODED_H

#include "kernels/product.h"

/* Neighbouring pixels share each decoded run of weights. */
enum { NPU_SHARERS = 4 };

/* Gives `count` weights of one row, from `first` on. A row is the filter of one output channel or,
 * in a depthwise convolution, one tap of every channel. */
typedef void npu_decoder(float *to, const npu_product *p, const npu_call *call, int32_t row,
                         int32_t first, int32_t count);

NPU_INLINE int32_t npu_filter_size(const npu_product *p) {
    return p->window.rows.size * p->window.columns.size * (p->input.channels / p->groups);
}

/* Some channels under one tap, for each pixel from the run's on. Padding gives zeros. */
NPU_INLINE void npu_load_sharers(float (*to)[NPU_SHARERS], const npu_product *p,
                                 const npu_call *call, npu_run run, int32_t y, int32_t column) {
    for (int32_t j = 0; j < NPU_SHARERS; j++) {
        const int32_t x = npu_tap(&p->window.columns, run.x + j, column);
        const int inside = run.x + j < p->output.width && 0 <= x && x < p->input.width;
        float pixel[NPU_RUN];
        if (inside) npu_load_reals(pixel, &p->input, call->in[NPU_INPUT], npu_run_at(run, y, x));
        for (int32_t k = 0; k < run.count; k++) to[k][j] = inside ? pixel[k] : 0;
    }
}

/* Adds one tap to the sums of a run of channels, which lie in one group. */
NPU_INLINE void npu_add_decoded_tap(float (*sums)[NPU_SHARERS], const npu_product *p,
                                    const npu_call *call, npu_run run, int32_t row, int32_t column,
                                    npu_decoder *decode) {
    enum { PART = NPU_RUN / 2 };
    const int32_t depth = p->input.channels / p->groups, y = npu_tap(&p->window.rows, run.y, row);
    const int32_t group = run.channel / (p->output.channels / p->groups);
    const int32_t tap = row * p->window.columns.size + column;
    for (int32_t first = 0; first < depth; first += PART) {
        const npu_run part = {run.y, run.x, group * depth + first, npu_min(PART, depth - first)};
        float pixels[PART][NPU_SHARERS], weights[PART];
        npu_load_sharers(pixels, p, call, part, y, column);
        for (int32_t i = 0; i < run.count; i++) {
            float dots[NPU_SHARERS] = {0};
            decode(weights, p, call, run.channel + i, tap * depth + first, part.count);
            for (int32_t k = 0; k < part.count; k++)
                for (int32_t j = 0; j < NPU_SHARERS; j++) dots[j] += pixels[k][j] * weights[k];
            for (int32_t j = 0; j < NPU_SHARERS; j++) sums[i][j] += dots[j];
        }
    }
}

NPU_INLINE void npu_decoded_run(const npu_product *p, const npu_call *call, npu_run run,
                                npu_decoder *decode) {
    const npu_span rows = npu_taps_inside(&p->window.rows, run.y, p->input.height);
    float sums[NPU_RUN / 2][NPU_SHARERS] = {{0}};
    for (int32_t row = rows.begin; row < rows.end; row++)
        for (int32_t column = 0; column < p->window.columns.size; column++)
            npu_add_decoded_tap(sums, p, call, run, row, column, decode);
    for (int32_t j = 0; j < NPU_SHARERS && run.x < p->output.width; j++, run.x++) {
        float pixel[NPU_RUN];
        npu_start_real_sums(call, pixel, run);
        for (int32_t i = 0; i < run.count; i++) pixel[i] += sums[i][j];
        npu_finish_real_sums(p, call, pixel, run);
    }
}

NPU_INLINE void npu_decoded_conv(const npu_product *p, const npu_call *call, npu_decoder *decode) {
    const int32_t outputs = p->output.channels / p->groups, end = call->channels.end;
    for (npu_run run = npu_runs(call); run.y < call->rows.end; run.y++)
        for (run.x = 0; run.x < p->output.width; run.x += NPU_SHARERS)
            for (run.channel = call->channels.begin; run.channel < end; run.channel += run.count) {
                const int32_t left_in_group = outputs - run.channel % outputs;
                run.count = npu_min(npu_min(NPU_RUN / 2, left_in_group), end - run.channel);
                npu_decoded_run(p, call, run, decode);
            }
}

NPU_INLINE void npu_decoded_depthwise(const npu_product *p, const npu_call *call,
                                      npu_decoder *decode) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        float sums[NPU_RUN], pixel[NPU_RUN], weights[NPU_RUN];
        npu_start_real_sums(call, sums, run);
        for (npu_patch tap = npu_patch_of(&p->window, &p->input, run);
             npu_next_tap(&tap, &p->window, run);) {
            const int32_t position = tap.row * p->window.columns.size + tap.column;
            decode(weights, p, call, position, run.channel, run.count);
            npu_load_reals(pixel, &p->input, call->in[NPU_INPUT], npu_run_at(run, tap.y, tap.x));
            for (int32_t i = 0; i < run.count; i++) sums[i] += pixel[i] * weights[i];
        }
        npu_finish_real_sums(p, call, sums, run);
    }
}

#endif
