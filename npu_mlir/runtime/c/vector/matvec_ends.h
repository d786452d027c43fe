/* How the layers of matvec_form.h meet memory, in integers or in floats. */
#ifndef NPU_VECTOR_MATVEC_ENDS_H
#define NPU_VECTOR_MATVEC_ENDS_H

#include "vector/matvec_form.h"

/* The processor's own prefetch starts too late, and stops at the end of each page. */
enum { NPU_FETCH_AHEAD = 4096, NPU_CACHE_LINE = 64 };

NPU_VECTOR void npu_fetch_ahead(const uint8_t *at, int bytes) {
#pragma GCC unroll 32
    for (int i = 0; i < bytes; i += NPU_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)at + NPU_FETCH_AHEAD + i));
}

/* Puts a window's taps one after the other, each filled up with zeros to whole steps. Its
 * elements have `size` bytes. */
NPU_VECTOR void npu_gather_window(int8_t *to, const npu_product *p, const npu_call *call, int32_t y,
                                  int32_t x, int32_t size) {
    const npu_tensor input = p->input;
    const int32_t length = npu_steps_of_tap(p) * NPU_STEP_INPUTS * size;
    const npu_ints padding =
        npu_splat(size > 1 ? 0 : (int32_t)((uint8_t)input.zero_point * 0x01010101u));
    for (int32_t row = 0; row < p->window.rows.size; row++)
        for (int32_t column = 0; column < p->window.columns.size; column++, to += length) {
            const int32_t down = npu_tap(&p->window.rows, y, row);
            const int32_t across = npu_tap(&p->window.columns, x, column);
            const int is_inside =
                down >= 0 && down < input.height && across >= 0 && across < input.width;
            const int8_t *from = (const int8_t *)call->in[NPU_INPUT];
            if (is_inside) from += size * npu_index(&input, down, across, 0);
            for (int32_t i = 0; i < length; i += NPU_VECTOR_BYTES) {
                const int32_t count = npu_clamp(size * input.channels - i, 0, NPU_VECTOR_BYTES);
                npu_store(to + i, is_inside ? npu_load_bytes(from + i, count) : padding);
            }
        }
}

NPU_VECTOR void npu_deliver_reals(const npu_product *p, const npu_call *call, npu_reals x,
                                  npu_run run) {
    NPU_OPAQUE(x); /* the product is rounded before the sum, whatever the flags */
    if (call->in[NPU_RESIDUAL])
        x += (npu_reals)npu_load_as(NPU_F32, call->in[NPU_RESIDUAL],
                                    npu_index(&p->residual.tensor, run.y, run.x, run.channel),
                                    run.count);
    npu_store_as(NPU_F32, call->out, npu_index(&p->output, run.y, run.x, run.channel),
                 npu_bounded_reals(x, &p->bounds), run.count);
}

#endif
