/* Non-maximum suppression, for each image and class. The scratch holds the boxes still in play. */
#include "kernels/routine.h"
#include "npu_math.h"

typedef struct {
    npu_tensor boxes, scores, overlap, threshold, output;
    float sigma;
    int32_t cuts;
} npu_suppression;

typedef struct {
    npu_f32 score;
    npu_i32 index;
} npu_candidate;

typedef struct {
    float low[2], high[2], area;
} npu_box;

NPU_INLINE npu_box npu_box_at(const npu_tensor *t, const void *boxes, int32_t y, int32_t index) {
    npu_box box = {{0, 0}, {0, 0}, 1};
    for (int axis = 0; axis < 2; axis++) {
        const float a = NPU_AT(const npu_f32, boxes, *t, y, index, axis);
        const float b = NPU_AT(const npu_f32, boxes, *t, y, index, axis + 2);
        box.low[axis] = a < b ? a : b;
        box.high[axis] = a < b ? b : a;
        box.area *= box.high[axis] - box.low[axis];
    }
    return box;
}

/* The intersection over the union. */
NPU_INLINE float npu_overlap(const npu_box *a, const npu_box *b) {
    float common = 1;
    for (int axis = 0; axis < 2; axis++) {
        const float low = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
        const float high = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
        common *= high > low ? high - low : 0;
    }
    return a->area > 0 && b->area > 0 ? common / (a->area + b->area - common) : 0;
}

/* Drops the chosen box and those that it rules out, and gives the number left. */
NPU_INLINE int32_t npu_rule_out(const npu_suppression *p, const npu_call *call, int32_t y,
                                int32_t chosen, int32_t count) {
    const float most = *(const npu_f32 *)call->in[2], least = *(const npu_f32 *)call->in[3];
    const npu_box winner = npu_box_at(&p->boxes, call->in[0], y, chosen);
    npu_candidate *candidates = (npu_candidate *)call->scratch;
    int32_t left = 0;
    for (int32_t i = 0; i < count; i++) {
        npu_candidate other = candidates[i];
        const npu_box box = npu_box_at(&p->boxes, call->in[0], y, other.index);
        const float overlap = npu_overlap(&winner, &box);
        if (other.index == chosen || (p->cuts && overlap > most)) continue;
        if (p->sigma > 0) other.score *= npu_exp(-0.5f / p->sigma * overlap * overlap);
        if (other.score > least) candidates[left++] = other;
    }
    return left;
}

/* A float output gets the scores of the chosen boxes, in place of their indices. */
NPU_KERNEL void npu_suppress(const npu_suppression *p, const npu_call *call) {
    npu_candidate *candidates = (npu_candidate *)call->scratch;
    NPU_EACH_LINE(y, x, call, p->output) {
        int32_t count = 0;
        for (int32_t i = 0; i < p->scores.channels; i++) {
            const npu_candidate box = {NPU_AT(const npu_f32, call->in[1], p->scores, y, x, i), i};
            if (box.score > *(const npu_f32 *)call->in[3]) candidates[count++] = box;
        }
        for (int32_t c = 0; c < p->output.channels; c++) {
            npu_candidate best = {0, -1};
            for (int32_t i = 0; i < count; i++)
                if (!i || candidates[i].score > best.score) best = candidates[i];
            if (count) count = npu_rule_out(p, call, y, best.index, count);
            if (p->output.type == NPU_F32)
                NPU_AT(npu_f32, call->out, p->output, y, x, c) = best.score;
            else
                NPU_AT(npu_i32, call->out, p->output, y, x, c) = best.index;
        }
    }
}

#ifdef NPU_CHECKS
static int check_npu_suppression(const site *s, const npu_suppression *p) {
    const int32_t images = p->output.height, boxes = p->scores.channels;
    return (gives(s, &p->output, NPU_I32) || gives(s, &p->output, NPU_F32)) &&
           takes(s, 0, &p->boxes, NPU_F32, (shape){images, boxes, 4}) &&
           takes(s, 1, &p->scores, NPU_F32, (shape){images, p->output.width, boxes}) &&
           takes(s, 2, &p->overlap, NPU_F32, (shape){1, 1, 1}) &&
           takes(s, 3, &p->threshold, NPU_F32, (shape){1, 1, 1}) &&
           has_scratch(s, 2 * (int64_t)boxes);
}
#endif
