#include "vector/pool.h"

NPU_INLINE int npu_accepts_reduce_real(const npu_reduce *p) {
    return npu_can_pool(p) && npu_holds_reals(&p->input) &&
           (p->function >= NPU_ARGMAX || npu_holds_reals(&p->output));
}

NPU_VECTOR npu_doubles npu_totals_in(const npu_folded *f) {
    return (npu_doubles){{(npu_half_doubles)f->value, (npu_half_doubles)f->more}};
}

NPU_VECTOR void npu_fold_real_total(npu_folded *f, npu_ints x, int32_t position, int32_t flip) {
    const npu_doubles totals = npu_accumulate(npu_totals_in(f), x, 1, 1);
    (void)position, (void)flip;
    *f = (npu_folded){(npu_ints)totals.halves[0], (npu_ints)totals.halves[1]};
}

/* These two start from the first tap, which stays if it is NaN. */
NPU_VECTOR void npu_fold_largest_real(npu_folded *f, npu_ints x, int32_t position, int32_t flip) {
    (void)flip;
    f->value = position ? (npu_ints)npu_largest_reals((npu_reals)x, (npu_reals)f->value) : x;
}

NPU_VECTOR void npu_fold_best_real(npu_folded *f, npu_ints x, int32_t position, int32_t flip) {
    x ^= flip & INT32_MIN;
    f->more = npu_where((npu_reals)x > (npu_reals)f->value, npu_splat(position), f->more);
    npu_fold_largest_real(f, x, position, 0);
}

NPU_OUTLINED void npu_store_real_pool(const npu_reduce *p, void *out, ptrdiff_t at, npu_ints x,
                                      int32_t count) {
    const npu_ints bounded = npu_bounded_reals((npu_reals)x, &p->bounds);
    if (p->function >= NPU_ARGMAX)
        npu_store_positions(p, out, at, x, count);
    else if (p->output.type == NPU_F16)
        npu_store_f16((npu_f16 *)out + at, (npu_reals)bounded, count);
    else
        npu_store_as(NPU_F32, out, at, bounded, count);
}

NPU_VECTOR void npu_finish_real_total(const npu_reduce *p, void *out, npu_pooled at, npu_folded f,
                                      int32_t taps) {
    const npu_reals x = npu_divided(npu_totals_in(&f), p->function == NPU_MEAN ? taps : 1);
    npu_store_real_pool(p, out, at.output, (npu_ints)x, at.count);
}

NPU_VECTOR void npu_finish_best_real(const npu_reduce *p, void *out, npu_pooled at, npu_folded f,
                                     int32_t taps) {
    const npu_ints best = f.value ^ (npu_flip_of(p) & INT32_MIN);
    (void)taps;
    npu_store_real_pool(p, out, at.output, p->function < NPU_ARGMAX ? best : f.more, at.count);
}

/* Max pools are short, so their usual store is spared a call. */
NPU_VECTOR void npu_finish_largest_real(const npu_reduce *p, void *out, npu_pooled at, npu_folded f,
                                        int32_t taps) {
    (void)taps;
    if (p->output.type == NPU_F32 && at.count == NPU_LANES)
        npu_store((npu_f32 *)out + at.output, npu_bounded_reals((npu_reals)f.value, &p->bounds));
    else
        npu_store_real_pool(p, out, at.output, f.value, at.count);
}

NPU_OUTLINED void npu_pool_reals(const npu_reduce *p, const npu_call *call, const npu_series *s) {
    if (p->function <= NPU_MEAN)
        npu_fold_series(p, call, s, NPU_F32, NPU_F16, 0, npu_fold_real_total,
                        npu_finish_real_total);
    else if (p->function == NPU_LARGEST)
        npu_fold_series(p, call, s, NPU_F32, NPU_F16, 0, npu_fold_largest_real,
                        npu_finish_largest_real);
    else
        npu_fold_series(p, call, s, NPU_F32, NPU_F16, 0, npu_fold_best_real, npu_finish_best_real);
}

NPU_OUTLINED void npu_vector_reduce_real(const npu_reduce *p, const npu_call *call) {
    npu_pool_by(p, call, npu_pool_reals);
}
