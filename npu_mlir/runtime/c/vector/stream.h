/* A shortcut past elementwise.h, for steps so cheap that its buffers would cost more. */
#ifndef NPU_VECTOR_STREAM_H
#define NPU_VECTOR_STREAM_H

#include "vector/elementwise.h"

/* From stored values to an integer less its zero point, or the bits of a float. */
typedef npu_ints npu_vector_step(const void *state, npu_ints x, npu_ints y);

NPU_INLINE int npu_can_stream(const npu_tensor *t, int32_t type) {
    return t->type == type && t->channel_stride == 1 && (t->width == 1 || t->channels >= NPU_LANES);
}

/* Returns 0 unless the channels are contiguous and the types are these, which are constants. */
NPU_VECTOR int npu_stream(const npu_call *call, const npu_operands *t, int32_t from, int32_t to,
                          npu_vector_step *step, const void *state) {
    const npu_tensor *lhs = t->inputs[0], *rhs = t->inputs[1] ? t->inputs[1] : lhs;
    if (!npu_can_stream(lhs, from) || !npu_can_stream(rhs, from) || !npu_can_stream(t->output, to))
        return 0;
    const void *xs = call->in[0], *ys = call->in[t->inputs[1] != NULL];
    void *out = call->out;
    const npu_bounds bounds = *t->bounds;
    const int32_t first = call->channels.begin, length = call->channels.end - first;
    const int32_t zero = t->output->zero_point, width = t->output->width;
    const ptrdiff_t steps[] = {lhs->pixel_stride, rhs->pixel_stride, t->output->pixel_stride};
#define NPU_STREAM(count)                                                                          \
    {                                                                                              \
        npu_ints x = npu_load_as(from, xs, at[0] + c, count);                                      \
        x = step(state, x, npu_load_as(from, ys, at[1] + c, count));                               \
        x = to == NPU_F32 ? npu_bounded_reals((npu_reals)x, &bounds)                               \
                          : npu_bounded_ints(x, zero, &bounds);                                    \
        npu_store_as(to, out, at[2] + c, x, count);                                                \
    }
    for (int32_t y = call->rows.begin; y < call->rows.end; y++) {
        ptrdiff_t at[] = {npu_index(lhs, y, 0, first), npu_index(rhs, y, 0, first),
                          npu_index(t->output, y, 0, first)};
        for (int32_t pixel = 0; pixel < width; pixel++) {
            ptrdiff_t c = 0;
            for (; c <= length - NPU_LANES; c += NPU_LANES) NPU_STREAM(NPU_LANES)
            if (c < length) NPU_STREAM(length & (NPU_LANES - 1))
            NPU_UNROLLED(i, 3) at[i] += steps[i];
        }
    }
    return 1;
}

#endif
