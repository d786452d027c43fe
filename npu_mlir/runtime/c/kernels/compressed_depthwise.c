/* Depthwise convolution in floats, with weights of a few bits. */
#include "kernels/codes.h"

NPU_INLINE void npu_compressed_tap(float *to, const npu_product *p, const npu_call *call,
                                   int32_t tap, int32_t first, int32_t count) {
    const npu_f32 *scales = (const npu_f32 *)call->in[NPU_MULTIPLIERS] + first;
    npu_load_levels(to, p, call, tap, p->output.channels, first, count);
    for (int32_t k = 0; k < count; k++) to[k] *= scales[k];
}

NPU_KERNEL void npu_compressed_depthwise(const npu_product *p, const npu_call *call) {
    npu_decoded_depthwise(p, call, npu_compressed_tap);
}
