/* As conv_half, with 2:4 weights. */
#include "kernels/decoded.h"
#include "kernels/sparse.h"

/* A run of weights lies under one tap, and starts a group. */
NPU_INLINE void npu_sparse_half_filter(float *to, const npu_product *p, const npu_call *call,
                                       int32_t channel, int32_t first, int32_t count) {
    const int32_t depth = p->input.channels / p->groups, start = first % depth;
    const npu_sparse_tap tap = npu_sparse_tap_of(p, call, channel, first / depth);
    const npu_f16 *values = (const npu_f16 *)call->in[NPU_WEIGHTS] + tap.values;
    for (int32_t k = 0; k < count; k++) to[k] = 0;
    for (int32_t group = start / 4; 4 * group < start + count; group++) {
        const npu_positions k = npu_positions_of(&tap, group);
        to[k.second - start] = npu_from_half(values[2 * group + 1]);
        to[k.first - start] = npu_from_half(values[2 * group]);
    }
}

NPU_KERNEL void npu_sparse_conv_half(const npu_product *p, const npu_call *call) {
    npu_decoded_conv(p, call, npu_sparse_half_filter);
}
