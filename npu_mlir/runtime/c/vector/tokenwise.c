/* A token stays in the first cache from its norm to its rounding. */
#include "kernels/tokens.h"
#include "vector/across.h"
#include "vector/curves.h"

enum { NPU_LANE_ROUNDS = __builtin_ctz(NPU_LANES), NPU_MOST_TOKENS = 8, NPU_BATCH_VALUES = 2048 };

NPU_INLINE int npu_accepts_tokenwise(const npu_token_line *p) {
    (void)p;
    return 1;
}

/* Runs the statement for each vector `i` of a token, of which `count` lanes lie inside it. */
#define NPU_ALONG_TOKEN(depth, ...)                                                                \
    {                                                                                              \
        ptrdiff_t i = 0;                                                                           \
        for (const int32_t count = NPU_LANES; i < (depth) / NPU_LANES; i++) __VA_ARGS__;           \
        const int32_t count = (depth) & (NPU_LANES - 1);                                           \
        if (count) __VA_ARGS__;                                                                    \
    }

NPU_VECTOR npu_reals npu_reals_at(const npu_f32 *values, ptrdiff_t vector, int32_t count) {
    return (npu_reals)npu_load_bytes(values + vector * NPU_LANES, 4 * count);
}

/* A token on its way: `gain` times its values, plus `shift`. */
typedef struct {
    const npu_f32 *input;
    npu_reals *values;
    npu_reals gain, shift;
    npu_ints peaks;
} npu_vector_token;

NPU_VECTOR void npu_find_mean(npu_vector_token *t, int32_t depth) {
    npu_reals sum = {0};
    NPU_ALONG_TOKEN(depth, sum += npu_reals_at(t->input, i, count))
    t->shift = npu_real_total(sum) * (-1 / (float)depth);
}

/* The deviations' own mean is taken off too, or a large mean would blur small ones. */
NPU_VECTOR void npu_find_deviations(npu_vector_token *t, const npu_token_line *p) {
    const npu_vector_token own = *t;
    const int32_t depth = p->input.channels;
    const float share = 1 / (float)depth, mean_share = p->function == NPU_LAYER_NORM ? share : 0;
    npu_reals rest = {0}, squares = {0};
    NPU_ALONG_TOKEN(depth, {
        npu_reals x = npu_reals_at(own.input, i, count) + own.shift;
        if (count < NPU_LANES) x = (npu_reals)((npu_ints)x & (npu_lane_numbers() < count));
        rest += x, squares = npu_fma(x, x, squares), own.values[i] = x;
    })
    const float mean = npu_real_total(rest)[0] * mean_share;
    const float variance = npu_real_total(squares)[0] * share - mean * mean;
    const float gain = 1 / npu_square_root((variance < 0 ? 0 : variance) + p->epsilon);
    t->gain = npu_splat_real(gain), t->shift = npu_splat_real(-mean * gain);
}

NPU_VECTOR void npu_activate(npu_reals x[], int count, int function) {
    if (function == NPU_BY_GELU) npu_gelu(x, count);
    if (function == NPU_BY_GELU_TANH) npu_times_sigmoid(x, count, 1.59576912f, 0.0713548163f);
    if (function == NPU_BY_SWISH) npu_times_sigmoid(x, count, 1, 0);
}

NPU_VECTOR void npu_activate_token(npu_reals *to, const npu_f32 *from, int32_t depth,
                                   int function) {
    for (; depth >= NPU_ABREAST * NPU_LANES; depth -= NPU_ABREAST * NPU_LANES) {
        npu_reals x[NPU_ABREAST];
        NPU_UNROLLED(i, NPU_ABREAST) x[i] = npu_reals_at(from, i, NPU_LANES);
        npu_activate(x, NPU_ABREAST, function);
        NPU_UNROLLED(i, NPU_ABREAST) to[i] = x[i];
        from += NPU_ABREAST * NPU_LANES, to += NPU_ABREAST;
    }
    for (; depth > 0; depth -= NPU_LANES, from += NPU_LANES, to++) {
        *to = npu_reals_at(from, 0, npu_min(depth, NPU_LANES));
        npu_activate(to, 1, function);
    }
}

NPU_VECTOR void npu_apply_function(npu_vector_token *t, const npu_token_line *p) {
    const int32_t depth = p->input.channels;
    switch (p->function) {
    case NPU_LAYER_NORM:
    case NPU_RMS_NORM: npu_find_deviations(t, p); break;
    case NPU_BY_GELU: npu_activate_token(t->values, t->input, depth, NPU_BY_GELU); break;
    case NPU_BY_GELU_TANH: npu_activate_token(t->values, t->input, depth, NPU_BY_GELU_TANH); break;
    case NPU_BY_SWISH: npu_activate_token(t->values, t->input, depth, NPU_BY_SWISH); break;
    default: npu_activate_token(t->values, t->input, depth, NPU_AS_GIVEN);
    }
}

NPU_VECTOR void npu_apply_gate(npu_vector_token *t, const npu_f32 *gate, int32_t depth) {
    const npu_vector_token own = *t;
    NPU_ALONG_TOKEN(depth, own.values[i] = npu_fma(own.values[i], own.gain, own.shift) *
                                           npu_reals_at(gate, i, count))
    t->gain = npu_splat_real(1), t->shift = npu_splat_real(0);
}

/* One round of a Hadamard transform within a vector. */
NPU_VECTOR npu_reals npu_butterflies(npu_reals x, int round) {
    const npu_reals signs = npu_to_reals(1 - 2 * (npu_lane_numbers() >> round & 1));
    return npu_fma(x, signs, (npu_reals)npu_partners((npu_ints)x, round));
}

/* Applies the tables, and so many rounds in each vector and then among a `group` of them. Returns
 * the largest magnitudes as bits, among which NaN is largest. */
NPU_VECTOR npu_ints npu_mix_token(npu_vector_token t, const npu_call *call, int32_t vectors,
                                  int rounds, int group) {
    const npu_stored *gains = (const npu_stored *)call->in[NPU_GAINS];
    const npu_stored *offsets = (const npu_stored *)call->in[NPU_OFFSETS];
    npu_ints peaks = {0};
    for (ptrdiff_t at = 0; at < vectors; at += group) {
        npu_reals x[8];
        NPU_UNROLLED(i, group) {
            x[i] = npu_fma(t.values[at + i], t.gain, t.shift);
            x[i] = npu_fma(x[i], (npu_reals)gains[at + i], (npu_reals)offsets[at + i]);
        }
        NPU_UNROLLED(round, NPU_LANE_ROUNDS)
            NPU_UNROLLED(i, group)
                if (round < rounds) x[i] = npu_butterflies(x[i], round);
        NPU_UNROLLED(round, __builtin_ctz(group))
            NPU_UNROLLED(i, group) {
                if (!(i >> round & 1)) continue;
                const npu_reals first = x[i ^ 1 << round], second = x[i];
                x[i ^ 1 << round] = first + second, x[i] = first - second;
            }
        NPU_UNROLLED(i, group) {
            t.values[at + i] = x[i];
            peaks = npu_largest(peaks, (npu_ints)npu_magnitudes(x[i]));
        }
    }
    return peaks;
}

/* A further round, for blocks of more vectors than the registers hold. */
NPU_VECTOR npu_ints npu_mix_groups(npu_reals *values, int32_t vectors, int32_t stride) {
    npu_ints peaks = {0};
    for (int32_t i = stride; i < vectors; i = (i + 1) | stride) {
        const npu_reals first = values[i - stride], second = values[i];
        values[i - stride] = first + second, values[i] = first - second;
        peaks = npu_largest(peaks, (npu_ints)(npu_magnitudes(first) + npu_magnitudes(second)));
    }
    return peaks;
}

NPU_VECTOR npu_ints npu_rotate_token(npu_vector_token t, const npu_token_line *p,
                                     const npu_call *call) {
    const int32_t vectors = npu_vectors_for(p->input.channels), group = p->block / NPU_LANES;
    if (p->block == 1) return npu_mix_token(t, call, vectors, 0, 1);
    if (group < 2) return npu_mix_token(t, call, vectors, __builtin_ctz(p->block), 1);
    if (group == 2) return npu_mix_token(t, call, vectors, NPU_LANE_ROUNDS, 2);
    if (group == 4) return npu_mix_token(t, call, vectors, NPU_LANE_ROUNDS, 4);
    npu_ints peaks = npu_mix_token(t, call, vectors, NPU_LANE_ROUNDS, 8);
    for (int32_t stride = 8; stride < group; stride *= 2)
        peaks = npu_mix_groups(t.values, vectors, stride);
    return peaks;
}

/* Leaves the peak in every lane, and as the gain what takes the values to steps. */
NPU_VECTOR void npu_find_peak(npu_vector_token *t, const npu_token_line *p) {
    npu_ints peaks = t->peaks;
    NPU_ACROSS(round) peaks = npu_largest(peaks, npu_partners(peaks, round));
    const npu_reals peak = npu_largest_reals(npu_splat_real(p->least_peak), (npu_reals)peaks);
    t->peaks = (npu_ints)peak, t->gain = npu_splat_real(1 / (peak[0] * p->scale));
}

NPU_VECTOR void npu_write_steps(int8_t *to, npu_vector_token t, const npu_token_line *p) {
    const int32_t depth = p->input.channels, zero = p->output.zero_point;
    int32_t at = 0;
    for (; at + NPU_TILE_VECTORS * NPU_LANES <= depth; at += NPU_TILE_VECTORS * NPU_LANES) {
        npu_ints x[NPU_TILE_VECTORS];
        NPU_UNROLLED(v, NPU_TILE_VECTORS) x[v] = npu_nearest(*t.values++ * t.gain) + zero;
        npu_store_all_i8(to + at, x);
    }
    for (; at < depth; at += NPU_LANES)
        npu_store_i8(to + at, npu_nearest(*t.values++ * t.gain) + zero,
                     npu_min(depth - at, NPU_LANES));
    *(npu_stored_word *)(to + depth) = t.peaks[0];
}

NPU_VECTOR void npu_write_token(npu_f32 *to, const npu_reals *values, int32_t depth){
    NPU_ALONG_TOKEN(depth, npu_store_bytes(to + i * NPU_LANES, (npu_ints)values[i], 4 * count))}

/* Each step waits for a sum across the last. So several short tokens take each step together. */
NPU_OUTLINED void npu_vector_tokenwise(const npu_token_line *given, const npu_call *call) {
    const npu_token_line copy = *given, *p = &copy; /* which no store can change */
    const int32_t depth = p->input.channels, vectors = npu_vectors_for(depth);
    const int32_t most = npu_clamp(NPU_BATCH_VALUES / depth, 1, NPU_MOST_TOKENS);
    const int rounds = p->output.type == NPU_I8;
    npu_reals values[NPU_LONGEST_TOKEN / NPU_LANES];
    npu_vector_token tokens[NPU_MOST_TOKENS], *t;
    for (int32_t first = call->rows.begin, y; first < call->rows.end; first += most) {
        const int32_t end = npu_min(first + most, call->rows.end);
#define NPU_EACH_TOKEN for (y = first, t = tokens; y < end; y++, t++)
        NPU_EACH_TOKEN {
            t->input = &NPU_AT(const npu_f32, call->in[NPU_TOKENS], p->input, y, 0, 0);
            t->values = values + (y - first) * vectors;
            t->gain = npu_splat_real(1), t->shift = npu_splat_real(0);
            if (p->function == NPU_LAYER_NORM) npu_find_mean(t, depth);
        }
        NPU_EACH_TOKEN npu_apply_function(t, p);
        NPU_EACH_TOKEN {
            const void *gate = call->in[NPU_GATE];
            if (gate) npu_apply_gate(t, &NPU_AT(const npu_f32, gate, p->gate, y, 0, 0), depth);
            t->peaks = npu_rotate_token(*t, p, call);
            if (rounds) npu_find_peak(t, p);
        }
        NPU_EACH_TOKEN {
            if (rounds)
                npu_write_steps(&NPU_AT(int8_t, call->out, p->output, y, 0, 0), *t, p);
            else
                npu_write_token(&NPU_AT(npu_f32, call->out, p->output, y, 0, 0), t->values, depth);
        }
    }
}
