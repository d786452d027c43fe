/* Attention: each query's softmax over its products with the keys weighs the values. */
#ifndef NPU_ATTENTION_H
#define NPU_ATTENTION_H

#include "kernels/routine.h"
#include "npu_math.h"

enum { NPU_QUERIES, NPU_KEYS, NPU_VALUES, NPU_MASK };
enum { NPU_MOST_INT_TERMS = 1 << 15, NPU_MOST_KEYS = 1 << 20, NPU_LARGEST_SHARE = 255 };

/* The inputs are (heads, tokens, channels), all float or all int8. Neighbouring heads may share
 * their keys and values. The float mask is (heads, queries, keys). It is added to the scores or,
 * if it `replaces`, stands in for them wherever it is not zero.
 *
 * With int8, each share is rounded to a byte, in steps of the query's largest over `share_steps`.
 * A `guarded` query whose shares are NaN gives zeros. */
typedef struct {
    npu_tensor queries, keys, values, mask, output;
    int32_t rows_are_heads; /* in the output; its columns are the queries then */
    int32_t replaces, guarded;
    float score_scale, share_steps, result_scale;
} npu_heads;

/* A call's part of the output. */
typedef struct {
    npu_span heads, queries;
} npu_head_part;

NPU_INLINE npu_head_part npu_head_part_of(const npu_heads *p, const npu_call *call) {
    const npu_span columns = {0, p->output.width};
    const npu_head_part by_heads = {call->rows, columns}, by_queries = {columns, call->rows};
    return p->rows_are_heads ? by_heads : by_queries;
}

NPU_INLINE npu_f32 *npu_attended(const npu_heads *p, const npu_call *call, int32_t head,
                                 int32_t query) {
    return (npu_f32 *)call->out + (p->rows_are_heads ? npu_index(&p->output, head, query, 0)
                                                     : npu_index(&p->output, query, head, 0));
}

NPU_INLINE int32_t npu_shared_head(const npu_heads *p, int32_t head) {
    return head / (p->queries.height / p->keys.height);
}

NPU_INLINE const npu_f32 *npu_mask_row(const npu_heads *p, const npu_call *call, int32_t head,
                                       int32_t query) {
    const npu_f32 *mask = (const npu_f32 *)call->in[NPU_MASK];
    return mask ? mask + npu_index(&p->mask, head, query, 0) : mask;
}

/* A key whose mask lies this far below another's has a share of zero, whatever it holds. Bytes
 * bound their scores. Floats are taken to be finite, with scores under 1e29. */
NPU_INLINE float npu_hiding_depth(const npu_heads *p) {
    if (p->queries.type == NPU_F32) return 1e30f;
    return 2.02f * 255 * 255 * (float)p->queries.channels * npu_abs(p->score_scale) + 256;
}

/* The vector kernels' scratch, for the widest of them. dialects/npu/attention.py agrees. */
NPU_INLINE int64_t npu_attention_scratch(const npu_heads *p) {
    const int64_t keys = (p->keys.width + 63) & -64, size = p->keys.type == NPU_F32 ? 4 : 2;
    const int64_t channels = ((p->keys.channels + 15) & -16) + ((p->values.channels + 15) & -16);
    return keys * (size * channels + 28) + 24 * channels + 512;
}

#ifdef NPU_CHECKS
static int check_npu_heads(const site *s, const npu_heads *p) {
    const int32_t type = p->queries.type, heads = p->queries.height, shared = p->keys.height;
    const int32_t queries = p->queries.width, depth = p->queries.channels, keys = p->keys.width;
    const shape scores = {heads, queries, keys}, values = {shared, keys, p->output.channels};
    if ((type != NPU_F32 && type != NPU_I8) || !within(shared, 1, heads) || heads % shared)
        return 0;
    if (!within(keys, 1, type == NPU_I8 ? NPU_MOST_INT_TERMS : NPU_MOST_KEYS)) return 0;
    if (!within(depth, 1, NPU_MOST_INT_TERMS) || p->keys.channels != depth) return 0;
    if (!within(values.channels, 1, NPU_MOST_INT_TERMS) || p->values.channels != values.channels)
        return 0;
    if (p->values.width != keys) return 0;
    if (p->output.height != (p->rows_are_heads ? heads : queries)) return 0;
    if (p->output.width != (p->rows_are_heads ? queries : heads)) return 0;
    if (is_given(s, NPU_MASK) && !(takes(s, NPU_MASK, &p->mask, NPU_F32, scores) &&
                                   (p->mask.channel_stride == 1 || keys == 1)))
        return 0;
    return gives(s, &p->output, NPU_F32) && is_contiguous(&p->output) &&
           takes(s, NPU_QUERIES, &p->queries, type, shape_of(&p->queries)) &&
           takes(s, NPU_KEYS, &p->keys, type, shape_of(&p->keys)) &&
           takes(s, NPU_VALUES, &p->values, type, values);
}
#endif

#endif
