/* Operations across the lanes of a vector, for kernels that work on a whole line. */
#ifndef NPU_VECTOR_ACROSS_H
#define NPU_VECTOR_ACROSS_H

#include "kernels/line.h"
#include "vector/values.h"

enum { NPU_LINE_VECTORS = NPU_MOST_VALUES / NPU_LANES };

/* Runs the statement after it until each lane has met all the others, through npu_partners. */
#define NPU_ACROSS(round) NPU_UNROLLED(round, __builtin_ctz(NPU_LANES))

NPU_VECTOR npu_ints npu_partners(npu_ints x, int round) {
    return npu_pick_lanes(x, npu_lane_numbers() ^ (1 << round));
}

NPU_VECTOR npu_reals npu_real_total(npu_reals x) {
    NPU_ACROSS(round) x += (npu_reals)npu_partners((npu_ints)x, round);
    return x;
}

/* It wraps around. */
NPU_VECTOR int32_t npu_lane_total(npu_ints x) {
    NPU_ACROSS(round) x += npu_partners(x, round);
    return x[0];
}

NPU_VECTOR int64_t npu_long_total(npu_longs x) {
    uint64_t total = 0;
    NPU_UNROLLED(i, NPU_LANES / 2) total += x[i];
    return (int64_t)total;
}

NPU_VECTOR int64_t npu_int_total(npu_ints x) {
    const npu_ints one = npu_splat(1);
    return npu_long_total(npu_even_products(x, one) + npu_even_products(npu_odd_lanes(x), one));
}

/* Which lanes of a line's vector lie before its end. */
NPU_VECTOR npu_ints npu_inside_line(const npu_line *p, int32_t vector) {
    return npu_lane_numbers() < p->input.channels - vector * NPU_LANES;
}

NPU_INLINE npu_grid npu_line_at(const npu_tensor *t, const void *data, int32_t y, int32_t x) {
    return npu_grid_of(t, data, (npu_run){y, x, 0, t->channels}, 1);
}

NPU_VECTOR const npu_stored *npu_read_line(npu_ints *buffer, const npu_line *p,
                                           const npu_call *call, int32_t y, int32_t x) {
    const npu_grid line = npu_line_at(&p->input, call->in[0], y, x);
    return npu_read_values(buffer, &line);
}

NPU_INLINE int npu_is_int_line(const npu_line *p) {
    return npu_holds_narrow_ints(&p->input) && npu_can_write_ints(&p->output, &p->bounds) &&
           p->input.channels <= NPU_MOST_VALUES;
}

NPU_INLINE int npu_is_real_line(const npu_line *p) {
    return npu_holds_reals(&p->input) && npu_holds_reals(&p->output) &&
           p->input.channels <= NPU_MOST_VALUES;
}

#endif
