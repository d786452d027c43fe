/* The products of one pixel's inputs with the steps of matvec_form.h. */
#ifndef NPU_VECTOR_MATVEC_STEPS_H
#define NPU_VECTOR_MATVEC_STEPS_H

#include "vector/matvec_form.h"

/* The processor's own prefetch starts too late, and stops at the end of each page. */
enum { NPU_FETCH_LEVEL = 2, NPU_FETCH_AHEAD = 4096, NPU_CACHE_LINE = 64 };

typedef int8_t npu_bytes __attribute__((vector_size(NPU_VECTOR_BYTES)));

/* Inputs, as the products want them. vpmaddubsw cannot saturate on their magnitudes, so where it
 * serves, the weights take the signs. */
typedef struct {
    int8_t values[NPU_MOST_STEPS * NPU_STEP_INPUTS + NPU_VECTOR_BYTES];
    int8_t signs[NPU_HAS_BYTE_PAIRS * NPU_MOST_STEPS * NPU_STEP_INPUTS + NPU_VECTOR_BYTES];
    int32_t starts[NPU_MOST_STEPS]; /* what each step's products lack; of bytes, only the first */
} npu_staged_inputs;

/* Exact if the first bytes are at most 128, or else as npu_dot_bytes wants them. */
NPU_VECTOR npu_ints npu_dot_of_bytes(npu_ints sums, npu_ints a, npu_ints b) {
#if NPU_HAS_BYTE_DOT
    return npu_dot_bytes(sums, a, b);
#elif NPU_HAS_BYTE_PAIRS
    return npu_dot_safe_word(sums, a, b);
#else
    const int8x16_t x = (int8x16_t)a, y = (int8x16_t)b;
    return sums + vpaddq_s32(vpaddlq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y))),
                             vpaddlq_s16(vmull_high_s8(x, y)));
#endif
}

NPU_VECTOR npu_ints npu_splat_word(const int8_t *bytes, int word) {
    return npu_splat(((const npu_stored_word *)bytes)[word]);
}

/* Flipping a weight's bits negates it and takes one off, which the start makes up for. */
NPU_VECTOR void npu_byte_step(npu_ints sums[], const npu_stored *weights, const int8_t *values,
                              const int8_t *signs, int vectors) {
    NPU_UNROLLED(word, 8) {
        const npu_ints x = npu_splat_word(values, word);
        const npu_ints flips = NPU_HAS_BYTE_PAIRS ? npu_splat_word(signs, word) : npu_splat(0);
        NPU_UNROLLED(v, vectors) sums[v] = npu_dot_of_bytes(sums[v], x, *weights++ ^ flips);
    }
}

NPU_VECTOR void npu_halved_step(npu_ints sums[], const npu_stored *weights, const int8_t *values,
                                const int8_t *signs, int vectors) {
    NPU_UNROLLED(word, 4)
        NPU_UNROLLED(v, vectors) {
            const npu_ints places = (weights[v] >> 2 * word & 0x03030303) | 0x04040000;
            npu_bytes w = (npu_bytes)weights[(1 + word) * vectors + v];
            if (NPU_HAS_BYTE_PAIRS) {
                const npu_bytes flips = (npu_bytes)npu_pick_bytes(signs + 8 * word, places);
                w = (w ^ flips) - flips;
            }
            sums[v] =
                npu_dot_of_bytes(sums[v], npu_pick_bytes(values + 8 * word, places), (npu_ints)w);
        }
}

/* The codes are the unsigned side. A step's sums of them fit int16. */
NPU_VECTOR npu_ints npu_dot_codes(npu_ints sums, npu_ints codes, npu_ints x) {
#if NPU_HAS_BYTE_PAIRS
    sums = (npu_ints)((npu_shorts)sums + (npu_shorts)npu_pair_products(codes & 0x0F0F0F0F, x));
    NPU_OPAQUE(sums); /* or GCC holds all the products at once, and spills them */
    return sums;
#else
    return npu_dot_of_bytes(sums, codes & 0x0F0F0F0F, x);
#endif
}

NPU_VECTOR void npu_code_step(npu_ints sums[], const npu_stored *weights, const int8_t *values,
                              int32_t start, int is_scaled, int vectors) {
    npu_ints own[NPU_MATVEC_VECTORS];
    NPU_UNROLLED(v, vectors) own[v] = npu_splat(NPU_HAS_BYTE_PAIRS ? 0 : start);
    NPU_UNROLLED(word, 4) {
        const npu_ints low = npu_splat_word(values, 2 * word);
        const npu_ints high = npu_splat_word(values, 2 * word + 1);
        NPU_UNROLLED(v, vectors) {
            const npu_ints codes = *weights++;
            own[v] = npu_dot_codes(npu_dot_codes(own[v], codes, low), codes >> 4, high);
        }
    }
    NPU_UNROLLED(v, vectors) {
        if (NPU_HAS_BYTE_PAIRS)
            own[v] = npu_dot_pairs(npu_splat(start), own[v], npu_splat(0x00010001));
        if (is_scaled) own[v] *= npu_load_i8((const int8_t *)weights + v * NPU_LANES, NPU_LANES);
        sums[v] += own[v];
    }
}

/* The form and the vectors are constants. `first` is the pixel's first step among the inputs. */
NPU_VECTOR void npu_sum_steps(npu_ints *to, const npu_matvec *m, const npu_stored *block,
                              const npu_staged_inputs *x, int32_t first, int form, int vectors) {
    const int bytes = vectors * npu_step_bytes(form);
    const int has_start = NPU_HAS_BYTE_PAIRS && form == NPU_BYTE_STEPS;
    const uint8_t *at = (const uint8_t *)(block + NPU_MATVEC_CONSTANTS * vectors);
    npu_ints sums[NPU_MATVEC_VECTORS];
    NPU_UNROLLED(v, vectors)
        sums[v] = block[NPU_FIRST_SUMS * vectors + v] + (has_start ? x->starts[first] : 0);
    for (ptrdiff_t step = first, end = first + m->steps; step < end; step++, at += bytes) {
        const npu_stored *weights = (const npu_stored *)at;
        const int8_t *values = x->values + step * NPU_STEP_INPUTS;
        const int8_t *signs = x->signs + NPU_HAS_BYTE_PAIRS * step * NPU_STEP_INPUTS;
        _Pragma("GCC unroll 32") for (int line = 0; line < bytes; line += NPU_CACHE_LINE)
            __builtin_prefetch((const void *)((uintptr_t)at + NPU_FETCH_AHEAD + line), 0,
                               NPU_FETCH_LEVEL);
        if (form == NPU_BYTE_STEPS)
            npu_byte_step(sums, weights, values, signs, vectors);
        else if (form == NPU_HALVED_STEPS)
            npu_halved_step(sums, weights, values, signs, vectors);
        else
            npu_code_step(sums, weights, values, x->starts[step], form == NPU_SCALED_STEPS,
                          vectors);
    }
    NPU_UNROLLED(v, vectors) to[v] = sums[v];
}

NPU_VECTOR void npu_sum_block(npu_ints *to, const npu_matvec *m, const npu_stored *block,
                              const npu_staged_inputs *x, int32_t first, int vectors) {
    switch (m->form) {
    case NPU_BYTE_STEPS: npu_sum_steps(to, m, block, x, first, NPU_BYTE_STEPS, vectors); break;
    case NPU_CODE_STEPS: npu_sum_steps(to, m, block, x, first, NPU_CODE_STEPS, vectors); break;
    case NPU_SCALED_STEPS: npu_sum_steps(to, m, block, x, first, NPU_SCALED_STEPS, vectors); break;
    default: npu_sum_steps(to, m, block, x, first, NPU_HALVED_STEPS, vectors);
    }
}

#endif
