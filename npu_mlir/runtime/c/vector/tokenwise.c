/* A token stays in the first cache from its norm to its rounding. */
#include "kernels/tokens.h"
#include "vector/across.h"
#include "vector/curves.h"

enum { NPU_LANE_ROUNDS = __builtin_ctz(NPU_LANES) };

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

/* The deviations' own mean is taken off too, or a large mean would blur small ones. */
NPU_VECTOR void npu_normalize_token(npu_reals *to, const npu_f32 *from, const npu_token_line *p) {
    const int32_t depth = p->input.channels;
    const float share = 1 / (float)depth, mean_share = p->function == NPU_LAYER_NORM ? share : 0;
    npu_reals mean = {0}, rest = {0}, squares = {0};
    if (p->function == NPU_LAYER_NORM) {
        NPU_ALONG_TOKEN(depth, mean += npu_reals_at(from, i, count))
        mean = npu_real_total(mean) * share;
    }
    NPU_ALONG_TOKEN(depth, {
        npu_reals x = npu_reals_at(from, i, count) - mean;
        if (count < NPU_LANES) x = (npu_reals)((npu_ints)x & (npu_lane_numbers() < count));
        rest += x, squares = npu_fma(x, x, squares), to[i] = x;
    })
    rest = npu_real_total(rest) * mean_share;
    const float variance = npu_real_total(squares)[0] * share - rest[0] * rest[0];
    const float gain = 1 / npu_square_root((variance < 0 ? 0 : variance) + p->epsilon);
    for (int32_t i = 0; i < npu_vectors_for(depth); i++)
        to[i] = npu_fma(to[i], npu_splat_real(gain), rest * -gain);
}

NPU_VECTOR void npu_read_token(npu_reals *to, const npu_f32 *from, const npu_token_line *p) {
    const int32_t depth = p->input.channels;
#define NPU_THROUGH(expression)                                                                    \
    NPU_ALONG_TOKEN(depth, {                                                                       \
        const npu_reals x = npu_reals_at(from, i, count);                                          \
        to[i] = expression;                                                                        \
    })                                                                                             \
    break;
    switch (p->function) {
    case NPU_LAYER_NORM:
    case NPU_RMS_NORM: npu_normalize_token(to, from, p); break;
    case NPU_BY_GELU: NPU_THROUGH(npu_gelu(x))
    case NPU_BY_GELU_TANH: NPU_THROUGH(npu_gelu_tanh(x))
    case NPU_BY_SWISH: NPU_THROUGH(npu_times_sigmoid(x, x))
    default: NPU_THROUGH(x)
    }
}

/* One round of a Hadamard transform within a vector. */
NPU_VECTOR npu_reals npu_butterflies(npu_reals x, int round) {
    const npu_reals signs = npu_to_reals(1 - 2 * (npu_lane_numbers() >> round & 1));
    return npu_fma(x, signs, (npu_reals)npu_partners((npu_ints)x, round));
}

/* Applies the tables, and so many rounds in each vector and then among a `group` of them. Returns
 * the largest magnitudes as bits, among which NaN is largest. */
NPU_VECTOR npu_ints npu_mix_token(npu_reals *values, const npu_call *call, int32_t vectors,
                                  int rounds, int group) {
    const npu_stored *gains = (const npu_stored *)call->in[NPU_GAINS];
    const npu_stored *offsets = (const npu_stored *)call->in[NPU_OFFSETS];
    npu_ints peaks = {0};
    for (ptrdiff_t at = 0; at < vectors; at += group) {
        npu_reals x[8];
        NPU_UNROLLED(i, group) {
            x[i] = npu_fma(values[at + i], (npu_reals)gains[at + i], (npu_reals)offsets[at + i]);
            NPU_UNROLLED(round, NPU_LANE_ROUNDS)
                if (round < rounds) x[i] = npu_butterflies(x[i], round);
        }
        NPU_UNROLLED(round, __builtin_ctz(group))
            NPU_UNROLLED(i, group) {
                if (!(i >> round & 1)) continue;
                const npu_reals first = x[i ^ 1 << round], second = x[i];
                x[i ^ 1 << round] = first + second, x[i] = first - second;
            }
        NPU_UNROLLED(i, group) {
            values[at + i] = x[i];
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

NPU_VECTOR npu_ints npu_rotate_token(npu_reals *values, const npu_token_line *p,
                                     const npu_call *call) {
    const int32_t vectors = npu_vectors_for(p->input.channels), group = p->block / NPU_LANES;
    if (group < 2) return npu_mix_token(values, call, vectors, __builtin_ctz(p->block), 1);
    if (group == 2) return npu_mix_token(values, call, vectors, NPU_LANE_ROUNDS, 2);
    if (group == 4) return npu_mix_token(values, call, vectors, NPU_LANE_ROUNDS, 4);
    npu_ints peaks = npu_mix_token(values, call, vectors, NPU_LANE_ROUNDS, 8);
    for (int32_t stride = 8; stride < group; stride *= 2)
        peaks = npu_mix_groups(values, vectors, stride);
    return peaks;
}

NPU_VECTOR void npu_write_steps(int8_t *to, const npu_reals *values, npu_ints peaks,
                                const npu_token_line *p) {
    const int32_t depth = p->input.channels, zero = p->output.zero_point;
    NPU_ACROSS(round) peaks = npu_largest(peaks, npu_partners(peaks, round));
    const float peak = npu_largest_reals(npu_splat_real(p->least_peak), (npu_reals)peaks)[0];
    const float steps = 1 / (peak * p->scale);
    int32_t at = 0;
    for (; at + NPU_TILE_VECTORS * NPU_LANES <= depth; at += NPU_TILE_VECTORS * NPU_LANES) {
        npu_ints x[NPU_TILE_VECTORS];
        NPU_UNROLLED(v, NPU_TILE_VECTORS) x[v] = npu_nearest(*values++ * steps) + zero;
        npu_store_all_i8(to + at, x);
    }
    for (; at < depth; at += NPU_LANES)
        npu_store_i8(to + at, npu_nearest(*values++ * steps) + zero,
                     npu_min(depth - at, NPU_LANES));
    npu_copy_bytes(to + depth, &peak, NPU_PEAK_BYTES);
}

NPU_OUTLINED void npu_vector_tokenwise(const npu_token_line *given, const npu_call *call) {
    const npu_token_line copy = *given, *p = &copy; /* which no store can change */
    const int32_t depth = p->input.channels;
    npu_reals values[NPU_LONGEST_TOKEN / NPU_LANES];
    for (int32_t y = call->rows.begin; y < call->rows.end; y++) {
        npu_read_token(values, &NPU_AT(const npu_f32, call->in[NPU_TOKENS], p->input, y, 0, 0), p);
        if (call->in[NPU_GATE]) {
            const npu_f32 *gate = &NPU_AT(const npu_f32, call->in[NPU_GATE], p->gate, y, 0, 0);
            NPU_ALONG_TOKEN(depth, values[i] *= npu_reals_at(gate, i, count))
        }
        const npu_ints peaks = npu_rotate_token(values, p, call);
        if (p->output.type == NPU_I8) {
            npu_write_steps(&NPU_AT(int8_t, call->out, p->output, y, 0, 0), values, peaks, p);
            continue;
        }
        npu_f32 *to = &NPU_AT(npu_f32, call->out, p->output, y, 0, 0);
        NPU_ALONG_TOKEN(depth, npu_store_bytes(to + i * NPU_LANES, (npu_ints)values[i], 4 * count))
    }
}
