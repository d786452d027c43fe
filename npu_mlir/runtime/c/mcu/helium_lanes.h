/* Helium's four lanes. scalar_lanes.h says what each function gives. */
#ifndef NPU_HELIUM_LANES_H
#define NPU_HELIUM_LANES_H

#include "mcu/traits.h"

#include <arm_mve.h>

typedef int32x4_t npu_ints;
enum { NPU_LANES = 4 };

#define npu_vsplat vdupq_n_s32
#define npu_vadd vaddq_s32
#define npu_vsub vsubq_s32
#define npu_vmul vmulq_s32
#define npu_vand vandq_s32
#define npu_vmin vminq_s32
#define npu_vmax vmaxq_s32
#define npu_vshl(x, bits) vshlq_r_s32(x, bits)
#define npu_vshr(x, bits) vshlq_r_s32(x, -(bits))
#define npu_vsum(x, n) ((n) == 4 ? vaddvq_s32(x) : vaddvq_p_s32(x, vctp32q(n)))
#define npu_vlargest(x, n) vmaxvq_p_s32(INT32_MIN, x, vctp32q(n))
#define npu_vhigh(x, multiplier, is_normal) vqrdmulhq_s32(x, multiplier)

NPU_TEMPLATE npu_ints npu_vload(const void *at, int32_t size, int32_t n) {
    const int8_t *const bytes = (const int8_t *)at;
    if (n == 4)
        return size == 1   ? vldrbq_s32(bytes)
               : size == 2 ? vldrhq_s32((const int16_t *)at)
                           : vldrwq_s32((const int32_t *)at);
    return size == 1   ? vldrbq_z_s32(bytes, vctp32q(n))
           : size == 2 ? vldrhq_z_s32((const int16_t *)at, vctp32q(n))
                       : vldrwq_z_s32((const int32_t *)at, vctp32q(n));
}

NPU_TEMPLATE npu_ints npu_vgather(const void *table, int32_t size, npu_ints index, int32_t n) {
    const uint32x4_t at =
        vreinterpretq_u32_s32(n == 4 ? index : vpselq_s32(index, vdupq_n_s32(0), vctp32q(n)));
    return size == 1   ? vldrbq_gather_offset_s32((const int8_t *)table, at)
           : size == 2 ? vldrhq_gather_shifted_offset_s32((const int16_t *)table, at)
                       : vldrwq_gather_shifted_offset_s32((const int32_t *)table, at);
}

NPU_TEMPLATE void npu_vstore(void *at, int32_t size, npu_ints x, int32_t n) {
    if (size == 1 && n == 4) vstrbq_s32((int8_t *)at, x);
    if (size == 2 && n == 4) vstrhq_s32((int16_t *)at, x);
    if (size == 4 && n == 4) vstrwq_s32((int32_t *)at, x);
    if (size == 1 && n != 4) vstrbq_p_s32((int8_t *)at, x, vctp32q(n));
    if (size == 2 && n != 4) vstrhq_p_s32((int16_t *)at, x, vctp32q(n));
    if (size == 4 && n != 4) vstrwq_p_s32((int32_t *)at, x, vctp32q(n));
}

/* The last turn of these loops takes a part of a vector. */
NPU_TEMPLATE void npu_vcopy(void *to, const void *from, int32_t bytes) {
    __asm__ volatile("dlstp.8 lr, %[bytes]\n"
                     "1: vldrb.8 q0, [%[from]], #16\n vstrb.8 q0, [%[to]], #16\n"
                     "letp lr, 1b"
                     : [to] "+&r"(to), [from] "+&r"(from)
                     : [bytes] "r"(bytes)
                     : "q0", "lr", "memory");
}

NPU_TEMPLATE void npu_vfill(void *to, int32_t byte, int32_t bytes) {
    __asm__ volatile("vdup.8 q0, %[byte]\n dlstp.8 lr, %[bytes]\n"
                     "1: vstrb.8 q0, [%[to]], #16\n"
                     "letp lr, 1b"
                     : [to] "+&r"(to)
                     : [byte] "r"(byte), [bytes] "r"(bytes)
                     : "q0", "lr", "memory");
}

/* The shifts round ties upward. Taking one off a negative value makes its ties round down. */
NPU_TEMPLATE npu_ints npu_vrescale_by(npu_ints x, npu_factor factor) {
    x = vqrdmulhq_n_s32(factor.shift > 0 ? vqshlq_r_s32(x, factor.shift) : x, factor.multiplier);
    return factor.shift >= 0 ? x : vrshlq_n_s32(vaddq_s32(x, vshrq_n_s32(x, 31)), factor.shift);
}

NPU_TEMPLATE npu_ints npu_vrescale(npu_ints x, npu_ints multiplier, npu_ints shift, int32_t zero,
                                   int32_t traits) {
    const int32_t most = traits & NPU_WIDE_INPUT ? -2 : 0;
    if (traits & NPU_STEEP) {
        const npu_ints right = vminq_s32(shift, vdupq_n_s32(most));
        x = vqshlq_s32(x, vsubq_s32(shift, right)), shift = right;
    }
    if (traits & NPU_WIDE_INPUT)
        return vqaddq_n_s32(vrshlq_s32(vmulhq_s32(x, multiplier), vaddq_n_s32(shift, 1)), zero);
    x = vqrdmulhq_s32(x, multiplier);
    if (!(traits & NPU_RECTIFIED))
        x = vaddq_s32(x, vshrq_n_s32(traits & NPU_STEEP ? vandq_s32(x, shift) : x, 31));
    return vqaddq_n_s32(vrshlq_s32(x, shift), zero);
}

#endif
