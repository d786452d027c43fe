/* Depthwise convolution with float16 weights. */
#include "kernels/decoded.h"

NPU_INLINE void npu_half_tap(float *to, const npu_product *p, const npu_call *call, int32_t tap,
                             int32_t first, int32_t count) {
    const npu_f16 *weights =
        (const npu_f16 *)call->in[NPU_WEIGHTS] + (ptrdiff_t)tap * p->output.channels;
    for (int32_t k = 0; k < count; k++) to[k] = npu_from_half(weights[first + k]);
}

NPU_KERNEL void npu_depthwise_half(const npu_product *p, const npu_call *call) {
    npu_decoded_depthwise(p, call, npu_half_tap);
}
