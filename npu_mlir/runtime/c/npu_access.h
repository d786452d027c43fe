/* Reads and writes of any element type, one at a time or in short runs of channels. */
#ifndef NPU_ACCESS_H
#define NPU_ACCESS_H

#include "npu_half.h"
#include "npu_kernel.h"

enum { NPU_RUN = 64 };

/* `count` channels of one pixel, from `channel` on. */
typedef struct {
    int32_t y, x, channel, count;
} npu_run;

NPU_INLINE npu_run npu_runs(const npu_call *call) {
    npu_run before_first = {call->rows.begin, 0, call->channels.begin, 0};
    return before_first;
}

NPU_INLINE int npu_next_run(npu_run *run, const npu_call *call, const npu_tensor *output) {
    if ((run->channel += run->count) >= call->channels.end) {
        run->channel = call->channels.begin;
        if (++run->x >= output->width) {
            run->x = 0;
            run->y++;
        }
    }
    run->count = npu_min(NPU_RUN, call->channels.end - run->channel);
    return run->y < call->rows.end && run->count > 0;
}

/* The type and the stride are tested outside the loop, which the compiler can then vectorize. */
#define NPU_EACH(pointer_type, statement)                                                          \
    {                                                                                              \
        pointer_type at = (pointer_type)data + npu_index(t, run.y, run.x, run.channel);            \
        const ptrdiff_t stride = t->channel_stride;                                                \
        if (stride == 1)                                                                           \
            for (int32_t i = 0; i < run.count; i++, at++) statement;                               \
        else                                                                                       \
            for (int32_t i = 0; i < run.count; i++, at += stride) statement;                       \
        break;                                                                                     \
    }

/* Stored integers, less the zero point. */
NPU_INLINE void npu_load_ints(int32_t *restrict to, const npu_tensor *t, const void *data,
                              npu_run run) {
    const int32_t zero = t->zero_point;
    switch (t->type) {
    case NPU_I8: NPU_EACH(const int8_t *, to[i] = *at - zero)
    case NPU_I16: NPU_EACH(const npu_i16 *, to[i] = *at - zero)
    case NPU_I32: NPU_EACH(const npu_i32 *, to[i] = *at)
    case NPU_I64: NPU_EACH(const npu_i64 *, to[i] = (int32_t)*at)
    default: NPU_EACH(const uint8_t *, to[i] = *at - zero)
    }
}

NPU_INLINE void npu_store_ints(void *data, const npu_tensor *t, const int32_t *restrict from,
                               npu_run run) {
    switch (t->type) {
    case NPU_I16: NPU_EACH(npu_i16 *, *at = (int16_t)from[i])
    case NPU_I32: NPU_EACH(npu_i32 *, *at = from[i])
    case NPU_I64: NPU_EACH(npu_i64 *, *at = from[i])
    case NPU_BOOL: NPU_EACH(uint8_t *, *at = from[i] != 0)
    default: NPU_EACH(uint8_t *, *at = (uint8_t)from[i])
    }
}

/* Adds the zero point, keeps to the bounds and stores. */
NPU_INLINE void npu_finish_ints(void *data, const npu_tensor *t, const npu_bounds *bounds,
                                int32_t *values, npu_run run) {
    const int32_t zero = t->zero_point, low = bounds->low - zero, high = bounds->high - zero;
    for (int32_t i = 0; i < run.count; i++)
        values[i] = npu_min(npu_max(values[i], low), high) + zero;
    npu_store_ints(data, t, values, run);
}

NPU_INLINE void npu_load_reals(float *restrict to, const npu_tensor *t, const void *data,
                               npu_run run) {
    switch (t->type) {
    case NPU_F32: NPU_EACH(const npu_f32 *, to[i] = *at)
    case NPU_F16: NPU_EACH(const npu_f16 *, to[i] = npu_from_half(*at))
    default: NPU_EACH(const uint8_t *, to[i] = *at)
    }
}

NPU_INLINE void npu_store_reals(void *data, const npu_tensor *t, const float *restrict from,
                                npu_run run) {
    switch (t->type) {
    case NPU_F32: NPU_EACH(npu_f32 *, *at = from[i])
    case NPU_F16: NPU_EACH(npu_f16 *, *at = npu_to_half(from[i]))
    default: NPU_EACH(uint8_t *, *at = from[i] != 0)
    }
}

NPU_INLINE void npu_finish_reals(void *data, const npu_tensor *t, const npu_bounds *bounds,
                                 float *values, npu_run run) {
    const npu_bounds limits = *bounds;
    for (int32_t i = 0; i < run.count; i++) values[i] = npu_clamp_real(values[i], &limits);
    npu_store_reals(data, t, values, run);
}

NPU_INLINE npu_run npu_run_at(npu_run run, int32_t y, int32_t x) {
    run.y = y;
    run.x = x;
    return run;
}

NPU_INLINE void npu_copy_bytes(void *to, const void *from, size_t count) {
#ifdef __GNUC__
    __builtin_memmove(to, from, count);
#else
    for (size_t i = 0; i < count; i++) ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
#endif
}

/* Copies `count` elements of `size` bytes. The strides count elements. */
NPU_INLINE void npu_copy_elements(void *to, ptrdiff_t to_stride, const void *from,
                                  ptrdiff_t from_stride, int32_t count, int32_t size) {
#define NPU_COPY_AS(type)                                                                          \
    for (int32_t i = 0; i < count; i++)                                                            \
    ((type *)to)[i * to_stride] = ((const type *)from)[i * from_stride]
    if (to_stride == 1 && from_stride == 1 && count * size >= 16)
        npu_copy_bytes(to, from, (size_t)count * size);
    else if (size == 1)
        NPU_COPY_AS(uint8_t);
    else if (size == 2)
        NPU_COPY_AS(npu_i16);
    else if (size == 4)
        NPU_COPY_AS(npu_i32);
    else
        NPU_COPY_AS(npu_i64);
}

/* Copies the channels of one output pixel from pixel (y, x) of the input. */
NPU_INLINE void npu_copy_run(void *out, const npu_tensor *output, npu_run run, const void *in,
                             const npu_tensor *input, int32_t y, int32_t x) {
    const int32_t size = npu_type_size(output->type);
    npu_copy_elements((uint8_t *)out + size * npu_index(output, run.y, run.x, run.channel),
                      output->channel_stride,
                      (const uint8_t *)in + size * npu_index(input, y, x, run.channel),
                      input->channel_stride, run.count, size);
}

#endif
