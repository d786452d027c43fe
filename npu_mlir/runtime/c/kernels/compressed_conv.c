/* Convolution and dense layers in floats, with weights of a few bits. */
#include "kernels/codes.h"

NPU_INLINE void npu_compressed_filter(float *to, const npu_product *p, const npu_call *call,
                                      int32_t channel, int32_t first, int32_t count) {
    const float scale = ((const npu_f32 *)call->in[NPU_MULTIPLIERS])[channel];
    npu_load_levels(to, p, call, channel, npu_filter_size(p), first, count);
    for (int32_t k = 0; k < count; k++) to[k] *= scale;
}

NPU_KERNEL void npu_compressed_conv(const npu_product *p, const npu_call *call) {
    npu_decoded_conv(p, call, npu_compressed_filter);
}
