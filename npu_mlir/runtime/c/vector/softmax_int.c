#include "kernels/shares.h"
#include "vector/across.h"
#include "vector/table.h"

/* The portable kernel is quicker on a few classes. */
NPU_INLINE int npu_accepts_softmax_int(const npu_line *p) {
    return npu_is_int_line(p) && p->input.channels >= 6;
}

/* npu_high_product */
NPU_VECTOR npu_ints npu_high_products(npu_ints a, npu_ints b) {
    const npu_longs odd = npu_even_products(npu_odd_lanes(a), npu_odd_lanes(b));
    return npu_high_halves((npu_even_products(a, b) + (1 << 30)) << 1, (odd + (1 << 30)) << 1);
}

/* npu_shift_right, of what is not negative. */
NPU_VECTOR npu_ints npu_rounded_off(npu_ints x, int32_t bits) {
    return ((x >> npu_min(bits - 1, 31)) + 1) >> 1;
}

/* The exponential of how far each value lies below the largest. */
NPU_VECTOR void npu_table_exps(npu_ints *to, const npu_stored *values, const npu_line *p,
                               const npu_i32 *table) {
    const int32_t vectors = npu_vectors_for(p->input.channels), last = vectors - 1;
    const npu_ints tail =
        npu_where(npu_inside_line(p, last), values[last], npu_splat(values[0][0]));
    npu_ints largest = tail, coarse[NPU_LINE_VECTORS];
    for (int32_t i = 0; i < last; i++) largest = npu_largest(largest, values[i]);
    NPU_ACROSS(round) largest = npu_largest(largest, npu_partners(largest, round));
    for (int32_t i = 0; i < vectors; i++) to[i] = (largest - values[i]) & 255;
    npu_look_up_words(to, vectors, table, 4);
    if (p->input.type != NPU_I16) return;
    for (int32_t i = 0; i < vectors; i++) coarse[i] = (largest - values[i]) >> 8 & 255;
    npu_look_up_words(coarse, vectors, table + 256, 4);
    for (int32_t i = 0; i < vectors; i++)
        to[i] = npu_where(largest - values[i] < 256, to[i], npu_high_products(to[i], coarse[i]));
}

NPU_OUTLINED void npu_vector_softmax_int(const npu_line *p, const npu_call *call) {
    const int32_t vectors = npu_vectors_for(p->input.channels);
    npu_ints buffer[NPU_LINE_VECTORS], exps[NPU_LINE_VECTORS];
    NPU_EACH_LINE(y, x, call, p->output) {
        npu_ints totals = {0};
        npu_table_exps(exps, npu_read_line(buffer, p, call, y, x), p, (const npu_i32 *)call->in[1]);
        exps[vectors - 1] &= npu_inside_line(p, vectors - 1);
        for (int32_t i = 0; i < vectors; i++) totals += npu_rounded_off(exps[i], 12);
        const npu_shares shares = npu_shares_of(npu_int_total(totals), &p->output);
        for (int32_t i = 0; i < vectors; i++)
            exps[i] = npu_rounded_off(npu_high_products(exps[i], npu_splat(shares.reciprocal)),
                                      shares.bits);
        const npu_grid line = npu_line_at(&p->output, call->out, y, x);
        npu_write_ints(&line, exps, &p->bounds);
    }
}
