/* Four floats. No product is fused with a sum, so that every processor rounds alike. */
#ifndef NPU_REALS_H
#define NPU_REALS_H

#include "mcu/traits.h"

enum { NPU_REAL_LANES = 4 };

#if defined(NPU_HELIUM_LANES_H) && __ARM_FEATURE_MVE & 2
typedef float32x4_t npu_reals;

#define npu_fload(at, n) vreinterpretq_f32_s32(npu_vload(at, 4, n))
#define npu_fstore(at, x, n) npu_vstore(at, 4, vreinterpretq_s32_f32(x), n)
#define npu_fsplat vdupq_n_f32
#define npu_fadd vaddq_f32
#define npu_fsub vsubq_f32
#define npu_fmul vmulq_f32
#define npu_fscale vmulq_n_f32
#define npu_fconvert(ints) vcvtq_f32_s32(vldrwq_s32(ints))
#define npu_fround(to, x) vstrwq_s32(to, vcvtnq_s32_f32(x))

/* Unlike vmaxnm, comparing keeps a NaN. Unordered values count as less, but never as greater. */
NPU_TEMPLATE npu_reals npu_fclamp(npu_reals x, const npu_bounds *bounds) {
    const npu_reals low = vdupq_n_f32(bounds->real_low), high = vdupq_n_f32(bounds->real_high);
    x = vpselq_f32(low, x, vcmpgtq_f32(low, x));
    return vpselq_f32(high, x, vcmpgtq_f32(x, high));
}
#else
typedef struct {
    float lane[NPU_REAL_LANES];
} npu_reals;

#define NPU_EACH_REAL(i) NPU_UNROLL(4) for (int32_t i = 0; i < NPU_REAL_LANES; i++)

NPU_TEMPLATE npu_reals npu_fload(const void *at, int32_t n) {
    npu_reals x;
    NPU_EACH_REAL(i) x.lane[i] = i < n ? ((const npu_f32 *)at)[i] : 0;
    return x;
}

NPU_TEMPLATE void npu_fstore(void *at, npu_reals x, int32_t n) {
    NPU_EACH_REAL(i) if (i < n)((npu_f32 *)at)[i] = x.lane[i];
}

NPU_TEMPLATE npu_reals npu_fsplat(float value) {
    const npu_reals x = {{value, value, value, value}};
    return x;
}

NPU_TEMPLATE npu_reals npu_fsub(npu_reals x, npu_reals y) {
    NPU_EACH_REAL(i) x.lane[i] -= y.lane[i];
    return x;
}

NPU_TEMPLATE npu_reals npu_fadd(npu_reals x, npu_reals y) {
    NPU_EACH_REAL(i) x.lane[i] += y.lane[i];
    return x;
}

NPU_TEMPLATE npu_reals npu_fmul(npu_reals x, npu_reals y) {
    NPU_EACH_REAL(i) x.lane[i] *= y.lane[i];
    return x;
}

NPU_TEMPLATE npu_reals npu_fscale(npu_reals x, float factor) {
    NPU_EACH_REAL(i) x.lane[i] *= factor;
    return x;
}

NPU_TEMPLATE npu_reals npu_fconvert(const npu_i32 *ints) {
    npu_reals x;
    NPU_EACH_REAL(i) x.lane[i] = (float)ints[i];
    return x;
}

NPU_TEMPLATE void npu_fround(npu_i32 *to, npu_reals x) {
    NPU_EACH_REAL(i) to[i] = npu_round(x.lane[i]);
}

NPU_TEMPLATE npu_reals npu_fclamp(npu_reals x, const npu_bounds *bounds) {
    NPU_EACH_REAL(i) x.lane[i] = npu_clamp_real(x.lane[i], bounds);
    return x;
}
#endif

NPU_TEMPLATE npu_reals npu_fbound(npu_reals x, const npu_bounds *bounds, int32_t traits) {
    return traits & NPU_FULL_RANGE ? x : npu_fclamp(x, bounds);
}

#endif
