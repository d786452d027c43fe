/* As conv_real, with 2:4 weights. Its sums are taken in the same order, and so round alike. */
#include "kernels/sparse.h"
#include "kernels/taps.h"

NPU_INLINE float npu_sparse_dot_real(const npu_f32 *pixel, const npu_call *call,
                                     npu_sparse_tap tap) {
    const npu_f32 *values = (const npu_f32 *)call->in[NPU_WEIGHTS] + tap.values;
    float lanes[4] = {0, 0, 0, 0};
    for (int32_t group = 0; group < tap.groups; group++, values += 2) {
        const npu_positions k = npu_positions_of(&tap, group);
        const int32_t lane_mask = group < tap.depth / 4 ? 3 : 0;
        lanes[k.first & lane_mask] += pixel[k.first] * values[0];
        lanes[k.second & lane_mask] += pixel[k.second] * values[1];
    }
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

NPU_KERNEL void npu_sparse_conv_real(const npu_product *p, const npu_call *call) {
    const npu_f32 *image = (const npu_f32 *)call->in[NPU_INPUT];
    NPU_CONVOLVE_REALS(
        npu_sparse_dot_real(image + at, call, npu_sparse_tap_of(p, call, channel, position)))
}
