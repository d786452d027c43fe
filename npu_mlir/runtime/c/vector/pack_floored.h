/* Finds the constants of floored.h for a block, and proves them against the integer rescale. */
#ifndef NPU_VECTOR_PACK_FLOORED_H
#define NPU_VECTOR_PACK_FLOORED_H

#include "vector/floored.h"

/* The least and the largest sum that a channel can have. */
typedef struct {
    int64_t least, largest;
} npu_sum_range;

#if NPU_HAS_FLOORED_FMA
/* What a rescale must give: its values with `zero` added, from `low` to `high`. */
typedef struct {
    int32_t zero, low, high;
    int once, ties_away;
} npu_goal;

NPU_INLINE npu_goal npu_goal_of(const npu_product *p, int has_residual, int away) {
    const npu_residual *r = &p->residual;
    const int once = p->input.type == NPU_I16;
    const npu_goal own = {0, r->low - r->zero_point, r->high - r->zero_point, once, away};
    const npu_goal final = {p->output.zero_point, p->bounds.low, p->bounds.high, once, away};
    return has_residual ? own : final;
}

NPU_VECTOR npu_ints npu_exactly(npu_ints x, const npu_scaler *scaler, npu_goal goal) {
    const npu_ints low = npu_splat(goal.low - goal.zero), high = npu_splat(goal.high - goal.zero);
    return npu_between(npu_scale(x, scaler, NPU_ANY_FACTOR), low, high) + goal.zero;
}

/* Both rescales only ever rise, so they are equal if they agree on both sides of each step. */
NPU_VECTOR int npu_steps_agree(const npu_scaler *scaler, const npu_floorer *f, npu_ints varying,
                               npu_goal goal) {
    const npu_ints low = npu_splat(goal.low), high = npu_splat(goal.high);
    npu_ints wrong = {0};
    for (int32_t value = goal.low + 1; value <= goal.high; value++) {
        const npu_ints near = npu_nearest((float)value / f->high) & varying;
        NPU_UNROLLED(i, 7) {
            const npu_ints x = near + (i - 3), exact = npu_exactly(x - f->pivot, scaler, goal);
            wrong |= exact != npu_between(npu_floored(x, f, goal.ties_away), low, high);
            if (i == 0) wrong |= exact >= value;
            if (i == 6) wrong |= exact < value;
        }
    }
    return !npu_any_above(npu_to_reals(wrong & varying & 1), npu_splat_real(0));
}

NPU_VECTOR int npu_fit_lane(npu_floorer *f, int lane, npu_factor factor, npu_sum_range range,
                            npu_goal goal) {
    const double scale = npu_factor_value(factor);
    const double nudge =
        goal.once || factor.shift >= 0 ? 0 : 0.5 / (double)((int64_t)1 << -factor.shift);
    const double start = goal.zero + 0.5 + nudge;
    const double reach = (double)(range.largest > -range.least ? range.largest : -range.least);
    if (scale * (1 << 24) < 256 || reach > 1 << 30 || reach * scale > 1 << 29) return 0;
    const int32_t pivot = (int32_t)(start / scale + (start < 0 ? -0.5 : 0.5));
    npu_reals offsets = {(float)(start - pivot * scale),
                         (float)(start - pivot * scale - 2 * nudge)};
    f->high[lane] = (float)scale;
    f->low[lane] = (float)(scale - (float)scale);
    f->pivot[lane] = pivot;
    f->offset[lane] = ((npu_ints)offsets)[0];
    f->negative_offset[lane] = ((npu_ints)offsets)[1];
    return 1;
}

/* A channel with a tiny scale often has the same result for every sum. It needs only an offset. */
NPU_VECTOR int npu_fit_vector(npu_floorer *f, const npu_ints *constants, int32_t vectors,
                              const npu_sum_range *ranges, int32_t count, npu_goal goal) {
    const npu_ints multipliers = npu_load(constants + NPU_SCALE * vectors),
                   shifts = npu_load(constants + NPU_SHIFT * vectors);
    const npu_scaler scaler = npu_scaler_of(multipliers, shifts, goal.once);
    npu_ints least = {0}, largest = {0};
    for (int lane = 0; lane < count; lane++) {

        least[lane] = (int32_t)ranges[lane].least;
        largest[lane] = (int32_t)ranges[lane].largest;
    }
    const npu_ints first = npu_exactly(least, &scaler, goal),
                   varying = first != npu_exactly(largest, &scaler, goal);
    *f = (npu_floorer){.offset = (npu_ints)npu_to_reals(first),
                       .negative_offset = (npu_ints)npu_to_reals(first)};
    for (int lane = 0; lane < count; lane++) {
        const npu_factor factor = {multipliers[lane], shifts[lane]};
        if (varying[lane] && !npu_fit_lane(f, lane, factor, ranges[lane], goal)) return 0;
    }
    return npu_steps_agree(&scaler, f, varying, goal);
}

/* Replaces a block's integer constants, if that is exact for all its channels. */
NPU_OUTLINED int npu_pack_floored(npu_ints *constants, const npu_sum_range *ranges, int32_t count,
                                  npu_goal goal) {
    const int32_t vectors = (count + NPU_LANES - 1) / NPU_LANES;
    npu_floorer found[NPU_TILE_VECTORS];
    if (goal.high - goal.low > 255) return 0;
    for (int32_t v = 0, done = 0; done < count; v++, done += NPU_LANES)
        if (!npu_fit_vector(found + v, constants + v, vectors, ranges + done,
                            npu_min(count - done, NPU_LANES), goal))
            return 0;
    for (const npu_floorer *f = found; count > 0; f++, count -= NPU_LANES, constants++) {
        npu_store(constants + NPU_START,
                  (npu_ints)((npu_words)npu_load(constants + NPU_START) + (npu_words)f->pivot));
        npu_store(constants + NPU_HIGH * vectors, (npu_ints)f->high);
        npu_store(constants + NPU_LOW * vectors, (npu_ints)f->low);
        npu_store(constants + NPU_OFFSET * vectors, f->offset);
        if (!goal.ties_away) continue;
        npu_store(constants + NPU_PIVOT * vectors, f->pivot);
        npu_store(constants + NPU_NEGATIVE_OFFSET * vectors, f->negative_offset);
    }
    return 1;
}
#endif

#endif
