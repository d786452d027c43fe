/* Each score is computed for the largest and again for its share, to need no room for them. */
#include "kernels/attention.h"

typedef struct {
    int32_t head, shared_head, token, keys;
    const npu_f32 *mask;
    float largest; /* of its scores */
} npu_query;

NPU_INLINE int32_t npu_keys_in_sight(const npu_heads *p, const npu_f32 *mask) {
    int32_t count = p->keys.width;
    float highest = -NPU_INFINITY;
    if (!mask) return count;
    for (int32_t i = 0; i < count; i++) highest = mask[i] > highest ? mask[i] : highest;
    while (count > 1 && mask[count - 1] < highest - npu_hiding_depth(p)) count--;
    return count;
}

NPU_INLINE float npu_score(const npu_heads *p, const npu_call *call, const npu_query *q,
                           int32_t key) {
    const ptrdiff_t query_step = p->queries.channel_stride, key_step = p->keys.channel_stride;
    const ptrdiff_t query_at = npu_index(&p->queries, q->head, q->token, 0);
    const ptrdiff_t key_at = npu_index(&p->keys, q->shared_head, key, 0);
    float score = 0;
    if (p->queries.type == NPU_F32) {
        const npu_f32 *x = (const npu_f32 *)call->in[NPU_QUERIES] + query_at;
        const npu_f32 *y = (const npu_f32 *)call->in[NPU_KEYS] + key_at;
        for (int32_t i = 0; i < p->queries.channels; i++)
            score += x[i * query_step] * y[i * key_step];
    } else {
        const int8_t *x = (const int8_t *)call->in[NPU_QUERIES] + query_at;
        const int8_t *y = (const int8_t *)call->in[NPU_KEYS] + key_at;
        int32_t sum = 0;
        for (int32_t i = 0; i < p->queries.channels; i++)
            sum += (x[i * query_step] - p->queries.zero_point) *
                   (y[i * key_step] - p->keys.zero_point);
        score = (float)sum;
    }
    score *= p->score_scale;
    if (!q->mask) return score;
    return p->replaces && q->mask[key] != 0 ? q->mask[key] : score + q->mask[key];
}

/* Gives the channels of a run. */
NPU_INLINE void npu_weigh_values(npu_f32 *to, const npu_heads *p, const npu_call *call,
                                 const npu_query *q, npu_run run) {
    const int rounds = p->values.type == NPU_I8;
    float reals[NPU_RUN], real_sums[NPU_RUN], total = 0;
    int32_t steps[NPU_RUN], sums[NPU_RUN];
    for (int32_t i = 0; i < run.count; i++) real_sums[i] = 0, sums[i] = 0;
    for (run.x = 0; run.x < q->keys; run.x++) {
        const float share = npu_exp(npu_score(p, call, q, run.x) - q->largest);
        total += share;
        if (rounds) {
            const int32_t byte = npu_clamp(npu_round(share * p->share_steps), 0, NPU_LARGEST_SHARE);
            npu_load_ints(steps, &p->values, call->in[NPU_VALUES], run);
            for (int32_t i = 0; i < run.count; i++) sums[i] += byte * steps[i];
        } else {
            npu_load_reals(reals, &p->values, call->in[NPU_VALUES], run);
            for (int32_t i = 0; i < run.count; i++) real_sums[i] += share * reals[i];
        }
    }
    for (int32_t i = 0; i < run.count; i++) {
        const float sum = rounds ? (float)sums[i] : real_sums[i];
        to[i] = p->guarded && total != total ? 0 : sum * (p->result_scale / total);
    }
}

NPU_KERNEL void npu_attention(const npu_heads *p, const npu_call *call) {
    const npu_head_part part = npu_head_part_of(p, call);
    for (int32_t head = part.heads.begin; head < part.heads.end; head++)
        for (int32_t token = part.queries.begin; token < part.queries.end; token++) {
            const npu_f32 *mask = npu_mask_row(p, call, head, token);
            npu_query q = {head,  npu_shared_head(p, head),
                           token, npu_keys_in_sight(p, mask),
                           mask,  -NPU_INFINITY};
            for (int32_t key = 0; key < q.keys; key++) {
                const float score = npu_score(p, call, &q, key);
                q.largest = score > q.largest ? score : q.largest;
            }
            NPU_ALONG_LINE(run, p->values, q.shared_head, 0) {
                npu_weigh_values(npu_attended(p, call, head, token) + run.channel, p, call, &q,
                                 run);
            }
        }
}
