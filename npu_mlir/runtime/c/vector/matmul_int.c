/* Both operands become pairs of int16. With an int16 operand, 32 bits hold only one slice's sums,
 * and with two, the right one must also go a byte at a time. */
#include "vector/matmul.h"
#include "vector/rescale_values.h"

NPU_INLINE int npu_fits_pairs(const npu_tensor *t) {
    return t->type == NPU_I8 ? t->zero_point == (int8_t)t->zero_point
                             : t->type == NPU_I16 && !t->zero_point;
}

NPU_INLINE int npu_accepts_matmul_int(const npu_matmul *p) {
    if (!npu_fits_pairs(&p->lhs) || !npu_fits_pairs(&p->rhs)) return 0;
    if (p->scale != 0) return npu_holds_reals(&p->output);
    return npu_can_write_ints(&p->output, &p->bounds) && npu_can_scale(p->factor);
}

enum { NPU_WHOLE_VALUES, NPU_LOW_BYTES, NPU_HIGH_BYTES };

/* Each value of a slice pairs with the one half a slice later, or past its end with zero. */
NPU_VECTOR npu_ints npu_pair_up(npu_ints first, npu_ints second) {
    return (first & 0xFFFF) | (npu_ints)((npu_words)second << 16);
}

NPU_VECTOR void npu_pair_lhs(npu_i32 *to, const npu_i32 *values, npu_matmul_part part) {
    const int32_t words = (part.depth + 1) / 2;
    for (int32_t row = 0; row < part.rows; row++, values += part.depth, to += words)
        for (int32_t k = 0; k < words; k += NPU_LANES) {
            const npu_ints second =
                npu_load_as(NPU_I32, values, words + k, npu_min(part.depth - words - k, NPU_LANES));
            npu_store(to + k,
                      npu_pair_up(npu_load_as(NPU_I32, values, k, npu_min(words - k, NPU_LANES)),
                                  second));
        }
}

NPU_VECTOR void npu_pair_rhs(npu_ints *to, const npu_stored *values, int32_t depth, int bytes) {
    const int32_t half = (depth + 1) / 2 * NPU_TILE_VECTORS, all = depth * NPU_TILE_VECTORS;
    const int32_t shift = bytes == NPU_HIGH_BYTES ? 8 : 0,
                  mask = bytes == NPU_LOW_BYTES ? 0x00FF00FF : -1;
    for (int32_t i = 0; i < half; i++) {
        const npu_ints second = half + i < all ? npu_load(values + half + i) : npu_splat(0);
        to[i] = npu_pair_up(npu_load(values + i) >> shift, second >> shift) & mask;
    }
}

NPU_OUTLINED void npu_multiply_pairs(npu_matmul_row *sums, const npu_i32 *lhs,
                                     const npu_stored *rhs, npu_matmul_part part, int bytes) {
    npu_matmul_row pairs[NPU_MATMUL_SLICE / 2];
    npu_pair_rhs(*pairs, rhs, part.depth, bytes);
    npu_multiply_tiles(sums, lhs, *pairs, part.rows, (part.depth + 1) / 2, 0);
}

/* Adds the sums to the totals, and clears them. */
NPU_VECTOR void npu_carry_sums(int64_t *restrict totals, npu_i32 *restrict sums, int32_t rows,
                               int32_t shift) {
    for (int32_t i = 0; i < rows * NPU_MATMUL_WIDTH; i++) {
        totals[i] += (int64_t)((uint64_t)sums[i] << shift);
        sums[i] = 0;
    }
}

NPU_VECTOR void npu_finish_totals(npu_i32 *restrict results, const int64_t *restrict totals,
                                  int32_t rows, const npu_matmul *p) {
    const npu_factor factor = p->factor;
    const float scale = p->scale;
    if (scale != 0)
        for (int32_t i = 0; i < rows * NPU_MATMUL_WIDTH; i++)
            ((npu_f32 *)results)[i] = (float)totals[i] * scale;
    else
        for (int32_t i = 0; i < rows * NPU_MATMUL_WIDTH; i++)
            results[i] = npu_clamp(npu_rescale_wide(totals[i], factor), INT32_MIN, INT32_MAX);
}

NPU_OUTLINED void npu_multiply_int_part(const npu_matmul *p, const npu_call *call,
                                        npu_matmul_part part) {
    const int wide_operands = (p->lhs.type == NPU_I16) + (p->rhs.type == NPU_I16);
    const int carries = wide_operands || p->scale != 0;
    const int first = wide_operands == 2 ? NPU_LOW_BYTES : NPU_WHOLE_VALUES;
    const int last = wide_operands == 2 ? NPU_HIGH_BYTES : NPU_WHOLE_VALUES;
    npu_matmul_row sums[NPU_MATMUL_BAND], rhs[NPU_MATMUL_SLICE];
    npu_ints lhs[NPU_MATMUL_BAND * NPU_MATMUL_SLICE / NPU_LANES];
    int32_t pairs[NPU_MATMUL_BAND * NPU_MATMUL_SLICE / 2 + NPU_LANES];
    int64_t totals[NPU_MATMUL_BAND * NPU_MATMUL_WIDTH];
    npu_clear_sums(sums, part.rows);
    if (carries) __builtin_memset(totals, 0, part.rows * NPU_MATMUL_WIDTH * sizeof *totals);
    while (npu_next_slice(&part, p)) {
        const npu_stored *values = npu_read_rhs(rhs, p, call, part);
        npu_pair_lhs(pairs, npu_read_lhs(lhs, p, call, part), part);
        for (int bytes = first; bytes <= last; bytes++) {
            npu_multiply_pairs(sums, pairs, values, part, bytes);
            if (carries)
                npu_carry_sums(totals, (npu_i32 *)sums, part.rows, bytes == NPU_HIGH_BYTES ? 8 : 0);
        }
    }
    if (carries)
        npu_finish_totals((npu_i32 *)sums, totals, part.rows, p);
    else
        npu_align_values(*sums, *sums, part.rows * NPU_TILE_VECTORS, 0, p->factor);
    npu_write_part(p, call, part, sums, p->scale != 0 ? npu_write_reals : npu_write_ints);
}

NPU_OUTLINED void npu_vector_matmul_int(const npu_matmul *p, const npu_call *call) {
    npu_multiply_by(p, call, npu_multiply_int_part);
}
