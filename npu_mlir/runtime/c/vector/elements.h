/* Loads and stores of up to NPU_LANES elements of a tensor's type. */
#ifndef NPU_VECTOR_ELEMENTS_H
#define NPU_VECTOR_ELEMENTS_H

#include "vector/lanes.h"

NPU_INLINE int npu_is_quantized(int32_t type) {
    return type == NPU_I8 || type == NPU_I16;
}

NPU_INLINE int npu_holds_reals(const npu_tensor *t) {
    return t->type == NPU_F32 || t->type == NPU_F16;
}

NPU_INLINE int32_t npu_vectors_for(int32_t values) {
    return (int32_t)(((uint32_t)values + NPU_LANES - 1) / NPU_LANES);
}

/* Floats come and go as their bits. */
NPU_VECTOR npu_ints npu_load_as(int32_t type, const void *data, ptrdiff_t at, int32_t count) {
    if (type == NPU_I8) return npu_load_i8((const int8_t *)data + at, count);
    if (type == NPU_I16) return npu_load_i16((const npu_i16 *)data + at, count);
    if (type == NPU_U8) return npu_load_i8((const int8_t *)data + at, count) & 0xFF;
    return npu_load_bytes((const npu_f32 *)data + at, 4 * count);
}

NPU_VECTOR void npu_store_as(int32_t type, void *data, ptrdiff_t at, npu_ints x, int32_t count) {
    if (type == NPU_I8)
        npu_store_i8((int8_t *)data + at, x, count);
    else if (type == NPU_I16)
        npu_store_i16((npu_i16 *)data + at, x, count);
    else if (type == NPU_U8)
        npu_store_i8((int8_t *)data + at, (x ^ 0x80) - 0x80, count);
    else
        npu_store_bytes((npu_f32 *)data + at, x, 4 * count);
}

NPU_VECTOR npu_ints npu_bounded_reals(npu_reals x, const npu_bounds *bounds) {
    x = npu_largest_reals(npu_splat_real(bounds->real_low), x);
    return (npu_ints)npu_least_reals(npu_splat_real(bounds->real_high), x);
}

/* Adds the zero point and keeps to the bounds. */
NPU_VECTOR npu_ints npu_bounded_ints(npu_ints x, int32_t zero_point, const npu_bounds *bounds) {
    return npu_least(npu_largest(x, npu_splat(bounds->low - zero_point)),
                     npu_splat(bounds->high - zero_point)) +
           zero_point;
}

#endif
