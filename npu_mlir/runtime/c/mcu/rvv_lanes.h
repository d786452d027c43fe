/* Sixteen lanes, in groups of four RISC-V vector registers. scalar_lanes.h says what each gives. */
#ifndef NPU_RVV_LANES_H
#define NPU_RVV_LANES_H

#include "mcu/traits.h"

#include <riscv_vector.h>

typedef vint32m4_t npu_ints;
enum { NPU_LANES = 16 };

#define npu_vsplat(x) __riscv_vmv_v_x_i32m4(x, NPU_LANES)
#define npu_vadd(a, b) __riscv_vadd(a, b, NPU_LANES)
#define npu_vsub(a, b) __riscv_vsub(a, b, NPU_LANES)
#define npu_vmul(a, b) __riscv_vmul(a, b, NPU_LANES)
#define npu_vmla(sum, a, b) __riscv_vmacc(sum, b, a, NPU_LANES)
#define npu_vand(a, b) __riscv_vand(a, b, NPU_LANES)
#define npu_vmin(a, b) __riscv_vmin(a, b, NPU_LANES)
#define npu_vmax(a, b) __riscv_vmax(a, b, NPU_LANES)
#define npu_vshl(x, bits) __riscv_vsll(x, bits, NPU_LANES)
#define npu_vshr(x, bits) __riscv_vsra(x, bits, NPU_LANES)
#define npu_vsum(x, n) __riscv_vmv_x(__riscv_vredsum(x, __riscv_vmv_s_x_i32m1(0, 1), n))
#define npu_vlargest(x, n) __riscv_vmv_x(__riscv_vredmax(x, __riscv_vmv_s_x_i32m1(INT32_MIN, 1), n))
#define npu_vhigh(x, multiplier, is_normal)                                                        \
    __riscv_vsmul(x, multiplier, __RISCV_VXRM_RNU, NPU_LANES)
#define npu_vunsigned __riscv_vreinterpret_v_i32m4_u32m4

NPU_TEMPLATE npu_ints npu_vload(const void *at, int32_t size, int32_t n) {
    if (size == 1) return __riscv_vsext_vf4(__riscv_vle8_v_i8m1((const int8_t *)at, n), n);
    if (size == 2) return __riscv_vsext_vf2(__riscv_vle16_v_i16m2((const int16_t *)at, n), n);
    return __riscv_vle32_v_i32m4((const int32_t *)at, n);
}

NPU_TEMPLATE npu_ints npu_vgather(const void *table, int32_t size, npu_ints index, int32_t n) {
    const vuint32m4_t at = npu_vunsigned(size == 1 ? index : npu_vshl(index, size / 2));
    if (size == 1) return __riscv_vsext_vf4(__riscv_vluxei32((const int8_t *)table, at, n), n);
    if (size == 2) return __riscv_vsext_vf2(__riscv_vluxei32((const int16_t *)table, at, n), n);
    return __riscv_vluxei32((const int32_t *)table, at, n);
}

NPU_TEMPLATE void npu_vstore(void *at, int32_t size, npu_ints x, int32_t n) {
    if (size == 1) __riscv_vse8((int8_t *)at, __riscv_vncvt_x(__riscv_vncvt_x(x, n), n), n);
    if (size == 2) __riscv_vse16((int16_t *)at, __riscv_vncvt_x(x, n), n);
    if (size == 4) __riscv_vse32((int32_t *)at, x, n);
}

NPU_TEMPLATE void npu_vcopy(int8_t *to, const int8_t *from, int32_t bytes) {
    for (int32_t n; bytes > 0; bytes -= n, to += n, from += n)
        n = npu_min(bytes, 64), __riscv_vse8(to, __riscv_vle8_v_i8m4(from, n), n);
}

NPU_TEMPLATE void npu_vfill(int8_t *to, int32_t byte, int32_t bytes) {
    for (int32_t n; bytes > 0; bytes -= n, to += n)
        n = npu_min(bytes, 64), __riscv_vse8(to, __riscv_vmv_v_x_i8m4((int8_t)byte, n), n);
}

NPU_TEMPLATE npu_ints npu_vshl_saturating(npu_ints x, npu_ints bits) {
    const npu_ints raised = npu_vshl(x, npu_vunsigned(bits));
    const vbool8_t is_lost = __riscv_vmsne(npu_vshr(raised, npu_vunsigned(bits)), x, NPU_LANES);
    const npu_ints limit = __riscv_vxor(npu_vshr(x, 31), INT32_MAX, NPU_LANES);
    return __riscv_vmerge(raised, limit, is_lost, NPU_LANES);
}

/* By the negated `shift`, with ties upward. Callers take one off a negative value first. */
NPU_TEMPLATE npu_ints npu_vshr_rounding(npu_ints x, npu_ints shift) {
    const vuint32m4_t bits = npu_vunsigned(__riscv_vneg(shift, NPU_LANES));
    return __riscv_vssra(x, bits, __RISCV_VXRM_RNU, NPU_LANES);
}

NPU_TEMPLATE npu_ints npu_vrescale_by(npu_ints x, npu_factor factor) {
    if (factor.shift > 0) x = npu_vshl_saturating(x, npu_vsplat(factor.shift));
    x = npu_vhigh(x, factor.multiplier, 0);
    if (factor.shift >= 0) return x;
    return npu_vshr_rounding(npu_vadd(x, npu_vshr(x, 31)), npu_vsplat(factor.shift));
}

NPU_TEMPLATE npu_ints npu_vrescale(npu_ints x, npu_ints multiplier, npu_ints shift, int32_t zero,
                                   int32_t traits) {
    if (traits & NPU_STEEP) {
        const npu_ints right = npu_vmin(shift, traits & NPU_WIDE_INPUT ? -2 : 0);
        x = npu_vshl_saturating(x, npu_vsub(shift, right)), shift = right;
    }
    if (traits & NPU_WIDE_INPUT) {
        x = __riscv_vmulh(x, multiplier, NPU_LANES), shift = npu_vadd(shift, 1);
    } else {
        x = npu_vhigh(x, multiplier, 1);
        if (!(traits & NPU_RECTIFIED)) x = npu_vadd(x, npu_vshr(npu_vand(x, shift), 31));
    }
    return __riscv_vsadd(npu_vshr_rounding(x, shift), zero, NPU_LANES);
}

#endif
