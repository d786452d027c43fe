/* A convolution's weights as packing reads them, whatever form they are stored in. */
#ifndef NPU_VECTOR_WEIGHTS_H
#define NPU_VECTOR_WEIGHTS_H

#include "kernels/codes.h"
#include "kernels/int4.h"
#include "kernels/sparse.h"
#include "npu_math.h"

/* Bytes, floats and halves may also be 2:4, which a weight table shows. The integers come first. */
enum { NPU_AS_INT4, NPU_AS_BYTES, NPU_AS_FLOATS, NPU_AS_HALVES, NPU_AS_CODES };

typedef struct {
    const npu_product *p;
    const npu_call *call;
    int depthwise, stored;
} npu_weights;

NPU_INLINE float npu_decoded_weight(const npu_weights *w, ptrdiff_t at) {
    const int32_t length = w->depthwise ? w->p->output.channels : npu_filter_size(w->p);
    const int32_t row = (int32_t)(at / length), place = (int32_t)(at % length);
    float level;
    npu_load_levels(&level, w->p, w->call, row, length, place, 1);
    return level * ((const npu_f32 *)w->call->in[NPU_MULTIPLIERS])[w->depthwise ? place : row];
}

NPU_INLINE int32_t npu_int4_weight(const npu_weights *w, ptrdiff_t at) {
    const int32_t depth = w->p->input.channels / w->p->groups, k = (int32_t)(at % depth);
    const npu_int4_tap tap = npu_int4_tap_of(w->call, at / depth, depth);
    return npu_int4_code(tap, k) * npu_int4_factor(tap, k);
}

/* By its index in the dense form. Integers come without their zero point, and floats as bits. */
NPU_INLINE int32_t npu_weight(const npu_weights *w, ptrdiff_t at) {
    const void *data = w->call->in[NPU_WEIGHTS];
    if (w->stored == NPU_AS_INT4) return npu_int4_weight(w, at);
    if (w->stored == NPU_AS_CODES) return (npu_word){.real = npu_decoded_weight(w, at)}.bits;
    if (w->call->in[NPU_WEIGHT_TABLE] && (at = npu_sparse_place(w->p, w->call, at)) < 0) return 0;
    if (w->stored == NPU_AS_BYTES) return ((const int8_t *)data)[at] - w->p->weight_zero_point;
    if (w->stored == NPU_AS_FLOATS) return ((const npu_i32 *)data)[at];
    return (npu_word){.real = npu_from_half(((const npu_f16 *)data)[at])}.bits;
}

#endif
