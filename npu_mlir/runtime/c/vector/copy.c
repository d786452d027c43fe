/* Copies between a few planes and their interleaved form, as from NCHW images and in channel
 * shuffles. With the number of planes a constant, the compiler finds the shuffles. */
#include "kernels/map.h"
#include "vector/lanes.h"

NPU_INLINE int npu_is_interleaved(const npu_tensor *t) {
    return t->pixel_stride == 1 && t->channel_stride == t->width;
}

NPU_INLINE int npu_accepts_copy(const npu_map *p) {
    const int interleaves = p->input.channel_stride == 1 && npu_is_interleaved(&p->output);
    return interleaves && p->output.width >= 2 && p->output.width <= 4 &&
           npu_type_size(p->output.type) <= 4;
}

#define NPU_INTERLEAVE(type, planes)                                                               \
    for (ptrdiff_t c = 0; c < count; c++)                                                          \
        NPU_UNROLLED(x, planes) ((type *)to)[c * planes + x] = ((const type *)from)[x * plane + c]

NPU_VECTOR void npu_interleave(void *restrict to, const void *restrict from, ptrdiff_t plane,
                               int32_t count, int32_t size, int planes) {
    if (size == 1)
        NPU_INTERLEAVE(uint8_t, planes);
    else if (size == 2)
        NPU_INTERLEAVE(npu_i16, planes);
    else
        NPU_INTERLEAVE(npu_i32, planes);
}

NPU_OUTLINED void npu_vector_copy(const npu_map *p, const npu_call *call) {
    const int32_t size = npu_type_size(p->output.type),
                  count = call->channels.end - call->channels.begin;
    for (int32_t y = call->rows.begin; y < call->rows.end; y++) {
        void *to = (uint8_t *)call->out + size * npu_index(&p->output, y, 0, call->channels.begin);
        const void *from =
            (const uint8_t *)call->in[0] + size * npu_index(&p->input, y, 0, call->channels.begin);
        switch (p->output.width) {
        case 2: npu_interleave(to, from, p->input.pixel_stride, count, size, 2); break;
        case 3: npu_interleave(to, from, p->input.pixel_stride, count, size, 3); break;
        default: npu_interleave(to, from, p->input.pixel_stride, count, size, 4);
        }
    }
}
