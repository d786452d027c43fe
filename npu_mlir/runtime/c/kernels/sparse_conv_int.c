/* As conv_int, with 2:4 weights and half the multiplications. */
#include "kernels/sparse.h"
#include "kernels/taps.h"

NPU_INLINE int64_t npu_sparse_dot_int(const npu_product *p, const npu_call *call, ptrdiff_t at,
                                      npu_sparse_tap tap) {
    const int8_t *values = (const int8_t *)call->in[NPU_WEIGHTS] + tap.values;
    const int32_t zero = p->input.zero_point, weight_zero = p->weight_zero_point;
    int64_t sum = 0;
    for (int32_t group = 0; group < tap.groups; group++, values += 2) {
        const npu_positions k = npu_positions_of(&tap, group);
        const int32_t first = values[0] - weight_zero, second = values[1] - weight_zero;
        if (p->input.type == NPU_I16) {
            const npu_i16 *pixel = (const npu_i16 *)call->in[NPU_INPUT] + at;
            sum += pixel[k.first] * first + pixel[k.second] * second;
        } else {
            const int8_t *pixel = (const int8_t *)call->in[NPU_INPUT] + at;
            sum += (pixel[k.first] - zero) * first + (pixel[k.second] - zero) * second;
        }
    }
    return sum;
}

NPU_KERNEL void npu_sparse_conv_int(const npu_product *p, const npu_call *call) {
    NPU_CONVOLVE_INTS(
        npu_sparse_dot_int(p, call, at, npu_sparse_tap_of(p, call, channel, position)))
}
