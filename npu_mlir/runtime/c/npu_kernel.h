/* What every kernel is called with. Parameters hold only 4-byte fields, so they are plain data. */
#ifndef NPU_KERNEL_H
#define NPU_KERNEL_H

#include "npu_ieee.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#if INT_MAX < INT32_MAX
#error "the kernels need an int of 32 bits, which this processor lacks"
#endif

#ifdef __GNUC__
#define NPU_INLINE static inline __attribute__((unused)) NPU_IEEE
#define NPU_ALIASES __attribute__((may_alias))
#define NPU_INFINITY __builtin_inff()
#else
#define NPU_INLINE static inline
#define NPU_ALIASES
#define NPU_INFINITY (1e30f * 1e30f)
#endif

/* Emitted C makes its kernels static, so that several models can share a program. */
#ifndef NPU_KERNEL
#define NPU_KERNEL NPU_IEEE
#endif

/* Emitted C says when it has none, so that a kernel that could take floats links no routine. */
#ifdef NPU_INTEGERS_ONLY
#define NPU_WITH_FLOATS 0
#else
#define NPU_WITH_FLOATS 1
#endif

/* One block of memory holds tensors of many types in turn. */
typedef int16_t npu_i16 NPU_ALIASES;
typedef int32_t npu_i32 NPU_ALIASES;
typedef int64_t npu_i64 NPU_ALIASES;
typedef float npu_f32 NPU_ALIASES;

enum { NPU_I8, NPU_U8, NPU_I16, NPU_I32, NPU_I64, NPU_F32, NPU_F16, NPU_BOOL, NPU_U32, NPU_U64 };
enum { NPU_MAX_INPUTS = 8 };

typedef struct {
    int32_t begin, end;
} npu_span;

/* Every operand has three axes. Strides count elements, and are zero along a broadcast axis.
 * With a `ring`, only that many rows exist at a time, and row y lies at y % ring. */
typedef struct {
    int32_t type, height, width, channels;
    int32_t row_stride, pixel_stride, channel_stride;
    int32_t ring, zero_point;
} npu_tensor;

/* The part of the output to compute, and where the operands start. */
typedef struct {
    npu_span rows, channels;
    void *out;
    const void *in[NPU_MAX_INPUTS];
    void *scratch;
    int32_t scratch_bytes;
} npu_call;

/* Bounds of a result: `low` and `high` for integers, the others for floats. */
typedef struct {
    int32_t low, high;
    float real_low, real_high;
} npu_bounds;

NPU_INLINE int32_t npu_min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

NPU_INLINE int32_t npu_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

NPU_INLINE int32_t npu_clamp(int64_t x, int32_t low, int32_t high) {
    return x < low ? low : x > high ? high : (int32_t)x;
}

/* Keeps a call to the rows that its output has, and returns whether any are left. */
NPU_INLINE int npu_clip_rows(npu_call *call, int32_t height) {
    call->rows.begin = npu_max(call->rows.begin, 0);
    call->rows.end = npu_min(call->rows.end, height);
    return call->rows.begin < call->rows.end;
}

NPU_INLINE float npu_clamp_real(float x, const npu_bounds *bounds) {
    return x < bounds->real_low ? bounds->real_low : x > bounds->real_high ? bounds->real_high : x;
}

NPU_INLINE int32_t npu_type_size(int32_t type) {
    static const int8_t sizes[] = {1, 1, 2, 4, 8, 4, 2, 1, 4, 8};
    return sizes[type];
}

/* The index of an element, counted from the start of its operand. */
NPU_INLINE ptrdiff_t npu_index(const npu_tensor *t, int32_t y, int32_t x, int32_t c) {
    ptrdiff_t row = t->ring ? y % t->ring : y;
    return row * t->row_stride + (ptrdiff_t)x * t->pixel_stride + (ptrdiff_t)c * t->channel_stride;
}

#endif
