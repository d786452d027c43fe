/* The loop of the elementwise kernels. Each gives it a step from two vectors to one. */
#ifndef NPU_VECTOR_ELEMENTWISE_H
#define NPU_VECTOR_ELEMENTWISE_H

#include "vector/elements.h"

typedef npu_ints npu_step(const void *state, npu_ints x, npu_ints y);

/* Without `rhs`, the step's second operand is zero. */
typedef struct {
    const npu_tensor *lhs, *rhs, *output;
} npu_operands;

/* The channels of one pixel, which are contiguous or, if `stride` is zero, all one element. */
typedef struct {
    const void *data;
    ptrdiff_t first;
    int32_t type, stride;
} npu_strip;

NPU_INLINE int npu_is_narrow(const npu_tensor *t) {
    return npu_is_quantized(t->type) || t->type == NPU_U8;
}

NPU_INLINE int npu_is_strip(const npu_tensor *t) {
    return t->channel_stride == 0 || t->channel_stride == 1;
}

NPU_INLINE int npu_are_strips(const npu_tensor *input, const npu_tensor *output) {
    return npu_is_strip(input) && output->channel_stride == 1;
}

NPU_INLINE npu_strip npu_strip_of(const npu_tensor *t, const void *data, int32_t y, int32_t x) {
    npu_strip strip = {data, npu_index(t, y, x, 0), t->type, t->channel_stride};
    return strip;
}

NPU_VECTOR npu_ints npu_load_strip(npu_strip s, ptrdiff_t channel, int32_t count) {
    if (s.stride) return npu_load_as(s.type, s.data, s.first + channel, count);
    return npu_splat(npu_load_as(s.type, s.data, s.first, 1)[0]);
}

NPU_VECTOR void npu_step_strips(const npu_strip strips[3], int binary, npu_step *step,
                                const void *state, ptrdiff_t channel, int32_t count) {
    const npu_ints x = npu_load_strip(strips[0], channel, count);
    const npu_ints y = binary ? npu_load_strip(strips[1], channel, count) : npu_splat(0);
    npu_store_as(strips[2].type, (void *)strips[2].data, strips[2].first + channel,
                 step(state, x, y), count);
}

NPU_VECTOR void npu_step_through(const npu_call *call, npu_operands t, npu_step *step,
                                 const void *state) {
    const int binary = t.rhs != NULL;
    const int32_t end = call->channels.end;
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < t.output->width; x++) {
            const npu_strip strips[3] = {
                npu_strip_of(t.lhs, call->in[0], y, x),
                npu_strip_of(binary ? t.rhs : t.lhs, call->in[binary], y, x),
                npu_strip_of(t.output, call->out, y, x)};
            int32_t c = call->channels.begin;
            for (; c <= end - NPU_LANES; c += NPU_LANES)
                npu_step_strips(strips, binary, step, state, c, NPU_LANES);
            if (c < end) npu_step_strips(strips, binary, step, state, c, end - c);
        }
}

#endif
