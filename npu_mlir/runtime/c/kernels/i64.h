/* Plain integers, such as indices and token ids, are computed in 64 bits. A result wraps around to
 * its type, so sums and products are unsigned, whose overflow is defined. */
#ifndef NPU_I64_H
#define NPU_I64_H

#include "npu_access.h"

NPU_INLINE void npu_load_i64(int64_t *restrict to, const npu_tensor *t, const void *data,
                             npu_run run) {
    switch (t->type) {
    case NPU_I8: NPU_EACH(const int8_t *, to[i] = *at)
    case NPU_I16: NPU_EACH(const npu_i16 *, to[i] = *at)
    case NPU_I32: NPU_EACH(const npu_i32 *, to[i] = *at)
    case NPU_U32: NPU_EACH(const npu_i32 *, to[i] = (uint32_t)*at)
    case NPU_U64:
    case NPU_I64: NPU_EACH(const npu_i64 *, to[i] = *at)
    default: NPU_EACH(const uint8_t *, to[i] = *at)
    }
}

NPU_INLINE void npu_store_i64(void *data, const npu_tensor *t, const int64_t *restrict from,
                              npu_run run) {
    switch (t->type) {
    case NPU_I16: NPU_EACH(npu_i16 *, *at = (int16_t)from[i])
    case NPU_U32:
    case NPU_I32: NPU_EACH(npu_i32 *, *at = (int32_t)from[i])
    case NPU_U64:
    case NPU_I64: NPU_EACH(npu_i64 *, *at = from[i])
    case NPU_BOOL: NPU_EACH(uint8_t *, *at = from[i] != 0)
    default: NPU_EACH(uint8_t *, *at = (uint8_t)from[i])
    }
}

NPU_INLINE int64_t npu_plus(int64_t x, int64_t y) {
    return (int64_t)((uint64_t)x + (uint64_t)y);
}

NPU_INLINE int64_t npu_minus(int64_t x, int64_t y) {
    return (int64_t)((uint64_t)x - (uint64_t)y);
}

NPU_INLINE int64_t npu_times(int64_t x, int64_t y) {
    return (int64_t)((uint64_t)x * (uint64_t)y);
}

#endif
