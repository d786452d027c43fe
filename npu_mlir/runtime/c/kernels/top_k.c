/* The indices of each line's largest or least elements, in order. The result serves as a heap. */
#include "kernels/i64.h"
#include "kernels/routine.h"

typedef struct {
    npu_tensor input, output;
    int32_t least;
} npu_ranking;

typedef struct {
    const npu_ranking *p;
    const void *line;
    npu_i32 *heap;
} npu_ranked_line;

/* Orders floats by their bits, with NaN above all. */
NPU_INLINE int64_t npu_rank_key(const npu_ranked_line *r, int32_t index) {
    int64_t key;
    if (r->p->input.type == NPU_F32) {
        const int32_t bits = NPU_AT(const npu_i32, r->line, r->p->input, 0, 0, index);
        const int32_t size = bits & INT32_MAX;
        key = size > 0x7F800000 ? INT32_MAX : bits < 0 ? -size : size;
    } else {
        npu_load_i64(&key, &r->p->input, r->line, (npu_run){0, 0, index, 1});
    }
    return r->p->least ? ~key : key;
}

NPU_INLINE int npu_ranks_below(const npu_ranked_line *r, int32_t a, int32_t b) {
    const int64_t first = npu_rank_key(r, a), second = npu_rank_key(r, b);
    return first < second || (first == second && a > b);
}

/* Puts an index at `slot` or below it. The lowest rank stays at the root. */
NPU_INLINE void npu_sift(const npu_ranked_line *r, int32_t slot, int32_t index, int32_t count) {
    for (int32_t child; (child = 2 * slot + 1) < count; slot = child) {
        child += child + 1 < count && npu_ranks_below(r, r->heap[child + 1], r->heap[child]);
        if (!npu_ranks_below(r, r->heap[child], index)) break;
        r->heap[slot] = r->heap[child];
    }
    r->heap[slot] = index;
}

NPU_KERNEL void npu_top_k(const npu_ranking *p, const npu_call *call) {
    const int32_t k = p->output.channels, size = npu_type_size(p->input.type);
    NPU_EACH_LINE(y, x, call, p->output) {
        const uint8_t *line = (const uint8_t *)call->in[0] + size * npu_index(&p->input, y, x, 0);
        const npu_ranked_line r = {p, line, &NPU_AT(npu_i32, call->out, p->output, y, x, 0)};
        for (int32_t i = k - 1; i >= 0; i--) npu_sift(&r, i, i, k);
        int64_t lowest = npu_rank_key(&r, r.heap[0]);
        for (int32_t i = k; i < p->input.channels; i++) {
            if (npu_rank_key(&r, i) <= lowest) continue;
            npu_sift(&r, 0, i, k);
            lowest = npu_rank_key(&r, r.heap[0]);
        }
        for (int32_t left = k - 1; left > 0; left--) {
            const int32_t last = r.heap[left];
            r.heap[left] = r.heap[0];
            npu_sift(&r, 0, last, left);
        }
    }
}

#ifdef NPU_CHECKS
static int check_npu_ranking(const site *s, const npu_ranking *p) {
    const shape used = {p->output.height, p->output.width, p->input.channels};
    return gives(s, &p->output, NPU_I32) && is_contiguous(&p->output) &&
           p->output.channels <= used.channels && has_input(s, 0, &p->input, used);
}
#endif
