/* Convolution and dense layers with float16 weights. */
#include "kernels/decoded.h"

NPU_INLINE void npu_half_filter(float *to, const npu_product *p, const npu_call *call,
                                int32_t channel, int32_t first, int32_t count) {
    const npu_f16 *filter =
        (const npu_f16 *)call->in[NPU_WEIGHTS] + (ptrdiff_t)channel * npu_filter_size(p);
    for (int32_t k = 0; k < count; k++) to[k] = npu_from_half(filter[first + k]);
}

NPU_KERNEL void npu_conv_half(const npu_product *p, const npu_call *call) {
    npu_decoded_conv(p, call, npu_half_filter);
}
