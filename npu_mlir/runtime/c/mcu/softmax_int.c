/* For lines that are short enough for a total of 32 bits. */
#include "kernels/shares.h"
#include "mcu/elements.h"

NPU_TEMPLATE npu_ints npu_exps_at(npu_elements in, int32_t c, int32_t n, const npu_i32 *table,
                                  int32_t largest) {
    const npu_ints below = npu_vsub(npu_vsplat(largest), npu_steps_at(in, c, n));
    if (in.size == 1) return npu_vgather(table, 4, below, n);
    const npu_ints fine = npu_vgather(table, 4, npu_vand(below, npu_vsplat(255)), n);
    const npu_ints both = npu_vhigh(fine, npu_vgather(table + 256, 4, npu_vshr(below, 8), n), 0);
    const npu_ints is_far = npu_vshr(npu_vsub(npu_vsplat(255), below), 31);
    return npu_vadd(fine, npu_vand(npu_vsub(both, fine), is_far));
}

/* npu_shift_right, for values that are not negative. */
NPU_TEMPLATE npu_ints npu_halve_often(npu_ints x, int32_t bits) {
    return npu_vshr(npu_vadd(npu_vshr(x, npu_min(bits - 1, 31)), npu_vsplat(1)), 1);
}

NPU_TEMPLATE void npu_mcu_softmax_int(const npu_line *p, const npu_call *call, int32_t traits) {
    const npu_range range = npu_range_of(&p->output, &p->bounds, traits);
    const npu_i32 *const table = (const npu_i32 *)call->in[1];
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_elements in =
            npu_elements_of(call->in[0], &p->input, npu_size(traits, NPU_WIDE_INPUT), y, x);
        int32_t largest = INT32_MIN, total = 0;
        NPU_EACH_VECTOR(c, n, NPU_LANES, p->input.channels,
                        largest = npu_max(largest, npu_vlargest(npu_steps_at(in, c, n), n)));
        NPU_EACH_VECTOR(c, n, NPU_LANES, p->input.channels,
                        total +=
                        npu_vsum(npu_halve_often(npu_exps_at(in, c, n, table, largest), 12), n));
        const npu_shares shares = npu_shares_of(total, &p->output);
        const npu_ints reciprocal = npu_vsplat(shares.reciprocal);
        NPU_STORE_PIXEL(c, n, call, p->output, y, x, traits,
                        npu_vbound(npu_halve_often(npu_vhigh(npu_exps_at(in, c, n, table, largest),
                                                             reciprocal, 0),
                                                   shares.bits),
                                   range));
    }
}
