#include "vector/pool.h"
#include "vector/rescale.h"

NPU_INLINE int npu_accepts_reduce_int(const npu_reduce *p) {
    const int64_t taps = (int64_t)p->window.rows.size * p->window.columns.size;
    if (!npu_can_pool(p) || !npu_is_quantized(p->input.type)) return 0;
    if (p->function >= NPU_ARGMAX) return 1;
    if (!npu_is_quantized(p->output.type)) return 0;
    if (p->function == NPU_SUM)
        return taps < (p->input.type == NPU_I8 ? 1 << 23 : 1 << 16) && npu_can_scale(p->factor);
    return p->function != NPU_MEAN || (taps < 1 << 15 && npu_can_scale(p->factor));
}

/* The largest of some bytes needs no more work if the output can take it as it is. */
NPU_INLINE int npu_keeps_bytes(const npu_reduce *p) {
    return p->function == NPU_LARGEST && p->input.type == NPU_I8 && p->output.type == NPU_I8 &&
           p->input.zero_point == p->output.zero_point && p->bounds.high == INT8_MAX;
}

NPU_VECTOR void npu_fold_bytes(npu_folded *f, npu_ints x, int32_t position, int32_t flip) {
    (void)position, (void)flip;
    f->value = npu_largest_bytes(f->value, x);
}

NPU_VECTOR void npu_fold_int_total(npu_folded *f, npu_ints x, int32_t position, int32_t flip) {
    (void)position, (void)flip;
    f->value += x;
}

NPU_VECTOR void npu_fold_largest_int(npu_folded *f, npu_ints x, int32_t position, int32_t flip) {
    (void)position, (void)flip;
    f->value = npu_largest(f->value, x);
}

NPU_VECTOR void npu_fold_best_int(npu_folded *f, npu_ints x, int32_t position, int32_t flip) {
    f->more = npu_where((x ^ flip) > f->value, npu_splat(position), f->more);
    f->value = npu_largest(f->value, x ^ flip);
}

NPU_VECTOR void npu_finish_bytes(const npu_reduce *p, void *out, npu_pooled at, npu_folded f,
                                 int32_t taps) {
    (void)p, (void)taps;
    npu_store_bytes((int8_t *)out + at.output, f.value, at.count);
}

NPU_OUTLINED npu_ints npu_from_totals(const npu_reduce *p, npu_ints totals, int32_t taps) {
    const int32_t zero = p->input.zero_point;
    if (p->function == NPU_MEAN && !p->factor.multiplier)
        return npu_divide_all(totals, 1, taps) - zero;
    const npu_scaler scaler = npu_scaler_for(p->factor);
    totals -= zero * taps;
    return npu_scale(p->function == NPU_MEAN ? npu_divide_all(totals, 256, taps) : totals, &scaler,
                     NPU_ANY_FACTOR);
}

NPU_OUTLINED void npu_store_int_pool(const npu_reduce *p, void *out, ptrdiff_t at, npu_ints x,
                                     int32_t count) {
    x = npu_bounded_ints(x, p->output.zero_point, &p->bounds);
    if (p->function < NPU_ARGMAX)
        npu_store_as(p->output.type, out, at, x, count);
    else
        npu_store_positions(p, out, at, x, count);
}

NPU_VECTOR void npu_finish_int_total(const npu_reduce *p, void *out, npu_pooled at, npu_folded f,
                                     int32_t taps) {
    npu_store_int_pool(p, out, at.output, npu_from_totals(p, f.value, taps), at.count);
}

NPU_VECTOR void npu_finish_best_int(const npu_reduce *p, void *out, npu_pooled at, npu_folded f,
                                    int32_t taps) {
    const npu_ints best = (f.value ^ npu_flip_of(p)) - p->input.zero_point;
    (void)taps;
    npu_store_int_pool(p, out, at.output, p->function < NPU_ARGMAX ? best : f.more, at.count);
}

NPU_OUTLINED void npu_pool_bytes(const npu_reduce *p, const npu_call *call, const npu_series *s) {
    const int32_t low = (int32_t)((p->bounds.low & 0xFF) * 0x01010101u);
    npu_fold_series(p, call, s, NPU_RAW_BYTES, NPU_RAW_BYTES, low, npu_fold_bytes,
                    npu_finish_bytes);
}

NPU_OUTLINED void npu_pool_ints(const npu_reduce *p, const npu_call *call, const npu_series *s) {
    if (p->function <= NPU_MEAN)
        npu_fold_series(p, call, s, NPU_I8, NPU_I16, 0, npu_fold_int_total, npu_finish_int_total);
    else if (p->function == NPU_LARGEST)
        npu_fold_series(p, call, s, NPU_I8, NPU_I16, INT32_MIN, npu_fold_largest_int,
                        npu_finish_best_int);
    else
        npu_fold_series(p, call, s, NPU_I8, NPU_I16, INT32_MIN, npu_fold_best_int,
                        npu_finish_best_int);
}

NPU_OUTLINED void npu_vector_reduce_int(const npu_reduce *p, const npu_call *call) {
    npu_pool_by(p, call, npu_keeps_bytes(p) ? npu_pool_bytes : npu_pool_ints);
}
