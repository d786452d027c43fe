/* The rescales of npu_fixed.h on vectors. The two roundings of a product fold into one 64-bit
 * addend, so that the result is the product's upper half, shifted. */
#ifndef NPU_VECTOR_RESCALE_H
#define NPU_VECTOR_RESCALE_H

#include "npu_fixed.h"
#include "vector/lanes.h"

/* The steps that a rescale needs. Each kind includes those before it. */
enum {
    NPU_TIES_UP,   /* factors below one half, and negative ties may round upward */
    NPU_TIES_AWAY, /* factors below one half */
    NPU_ANY_FACTOR
};

/* Pairs hold what the even and the odd lanes need. */
typedef struct {
    npu_ints multipliers[2], left, right, limit;
    npu_longs addends[2], signs[2];
} npu_scaler;

NPU_VECTOR npu_ints npu_between(npu_ints x, npu_ints low, npu_ints high) {
    return npu_least(npu_largest(x, low), high);
}

/* With `once`, it is npu_rescale_wide, whose 15 bits the multipliers must hold at their top. */
NPU_VECTOR npu_scaler npu_scaler_of(npu_ints multipliers, npu_ints shifts, int once) {
    const npu_ints twice = once ? npu_splat(0) : shifts < 0;
    npu_scaler s;
    s.left = npu_largest(shifts + 1, npu_splat(0));
    s.right = npu_largest(~shifts, npu_splat(0));
    s.limit = INT32_MAX >> s.left;
    NPU_UNROLLED(odd, 2) {
        const npu_longs right = (npu_longs)(odd ? npu_odd_lanes(s.right) : s.right) & 0xFF;
        s.multipliers[odd] = odd ? npu_odd_lanes(multipliers) : multipliers;
        s.signs[odd] = (npu_longs)(odd ? npu_odd_lanes(twice) : twice) & 0x80000000u;
        s.addends[odd] = (0x80000000u << right) + (s.signs[odd] >> 1);
    }
    return s;
}

NPU_VECTOR npu_scaler npu_scaler_for(npu_factor factor) {
    return npu_scaler_of(npu_splat(factor.multiplier), npu_splat(factor.shift), 0);
}

/* Exact wherever x << shift is within 2^30, and beyond, still far outside int16. */
NPU_VECTOR npu_ints npu_scale(npu_ints x, const npu_scaler *s, int kind) {
    npu_longs products[2];
    if (kind == NPU_ANY_FACTOR)
        x = (npu_ints)((npu_words)npu_between(x, ~s->limit, s->limit) << (npu_words)s->left);
    NPU_UNROLLED(odd, 2) {
        const npu_ints lanes = odd ? npu_odd_lanes(x) : x;
        products[odd] = npu_even_products(lanes, s->multipliers[odd]) + s->addends[odd];
        if (kind != NPU_TIES_UP) products[odd] -= (npu_longs)lanes & s->signs[odd];
    }
    return npu_high_halves(products[0], products[1]) >> s->right;
}

NPU_INLINE double npu_factor_value(npu_factor factor) {
    return factor.multiplier / (double)((int64_t)1 << (31 - factor.shift));
}

NPU_INLINE int npu_can_scale(npu_factor factor) {
    if (factor.shift < 0) return factor.shift >= -31 && factor.multiplier >= 0;
    return factor.shift <= 30 && (factor.multiplier == 0 || factor.multiplier >= 1 << 30);
}

/* npu_round */
NPU_VECTOR npu_ints npu_round_reals(npu_reals x) {
    const npu_reals limit = npu_splat_real(4194304.0f);
    return npu_nearest(npu_least_reals(npu_largest_reals(x, -limit), limit));
}

#endif
