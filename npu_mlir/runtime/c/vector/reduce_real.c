#include "vector/doubles.h"
#include "vector/pool.h"

NPU_INLINE int npu_accepts_reduce_real(const npu_reduce *p) {
    return npu_can_pool(p) && p->input.type == NPU_F32 && p->output.type == NPU_F32 &&
           p->function <= NPU_LARGEST;
}

NPU_STEP void npu_pool_largest(const npu_reduce *p, const npu_call *call, npu_area area,
                               int32_t channel, int32_t count) {
    const void *input = call->in[0];
    npu_reals largest = (npu_reals)npu_load_as(NPU_F32, input, area.first + channel, count);
    NPU_OVER_AREA(at, area, channel)
        largest = npu_largest_reals((npu_reals)npu_load_as(NPU_F32, input, at, count), largest);
    npu_store_as(NPU_F32, call->out, area.output + channel, npu_bounded_reals(largest, &p->bounds),
                 count);
}

NPU_STEP void npu_pool_totals(const npu_reduce *p, const npu_call *call, npu_area area,
                              int32_t channel, int32_t count) {
    npu_doubles totals = npu_splat_double(0);
    NPU_OVER_AREA(at, area, channel)
        totals = npu_accumulate(totals, npu_load_as(NPU_F32, call->in[0], at, count), 1, 1);
    const double taps = p->function == NPU_MEAN ? (double)area.rows * area.columns : 1;
    const npu_ints result = npu_bounded_reals(npu_divided(totals, taps), &p->bounds);
    npu_store_as(NPU_F32, call->out, area.output + channel, result, count);
}

NPU_OUTLINED void npu_vector_reduce_real(const npu_reduce *given, const npu_call *call) {
    const npu_reduce p = *given;
    if (p.function == NPU_LARGEST)
        npu_pool_by(&p, call, npu_pool_largest, NPU_LANES);
    else
        npu_pool_by(&p, call, npu_pool_totals, NPU_LANES);
}
