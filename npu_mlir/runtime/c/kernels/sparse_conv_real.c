/* As conv_real, with 2:4 weights. Its sums are taken in the same order, and so round alike. */
#include "kernels/sparse.h"
#include "kernels/taps.h"

NPU_INLINE float npu_add_sparse_products(float sum, const npu_f32 *pixel, const npu_call *call,
                                         npu_sparse_tap tap) {
    const npu_f32 *values = (const npu_f32 *)call->in[NPU_WEIGHTS] + tap.values;
    for (int32_t group = 0; group < tap.groups; group++, values += 2) {
        const npu_positions k = npu_positions_of(&tap, group);
        sum += pixel[k.first] * values[0];
        sum += pixel[k.second] * values[1];
    }
    return sum;
}

NPU_KERNEL void npu_sparse_conv_real(const npu_product *p, const npu_call *call) {
    const npu_f32 *image = (const npu_f32 *)call->in[NPU_INPUT];
    NPU_CONVOLVE_REALS(npu_add_sparse_products(sums[i], image + at, call,
                                               npu_sparse_tap_of(p, call, channel, position)))
}
