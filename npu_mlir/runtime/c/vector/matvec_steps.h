/* The products of some pixels' inputs with the steps of matvec_form.h. */
#ifndef NPU_VECTOR_MATVEC_STEPS_H
#define NPU_VECTOR_MATVEC_STEPS_H

#include "vector/matvec_ends.h"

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

/* So many pixels, whose inputs lie `apart` steps from each other, by so many of a block's `width`
 * vectors. All but `apart` are constants. */
typedef struct {
    int pixels, vectors, width;
    ptrdiff_t apart;
} npu_step_tile;

typedef npu_ints npu_block_sums[NPU_MATVEC_VECTORS];

NPU_VECTOR void npu_halved_step(npu_block_sums sums[], int first, const npu_stored *weights,
                                const int8_t *values, const int8_t *signs, npu_step_tile t) {
    NPU_UNROLLED(word, 4)
        NPU_UNROLLED(k, t.vectors) {
            const int v = first + k;
            const npu_ints places = (weights[v] >> 2 * word & 0x03030303) | 0x04040000;
            NPU_UNROLLED(i, t.pixels) {
                const ptrdiff_t at = i * t.apart * NPU_STEP_INPUTS + 8 * word;
                npu_bytes w = (npu_bytes)weights[(1 + word) * t.width + v];
                if (NPU_HAS_BYTE_PAIRS) {
                    const npu_bytes flips = (npu_bytes)npu_pick_bytes(signs + at, places);
                    w = (w ^ flips) - flips;
                }
                sums[i][v] =
                    npu_dot_of_bytes(sums[i][v], npu_pick_bytes(values + at, places), (npu_ints)w);
            }
        }
}

/* The codes are the unsigned side. A step's sums of them fit int16. */
NPU_VECTOR npu_ints npu_dot_codes(npu_ints sums, npu_ints codes, npu_ints x) {
#if NPU_HAS_BYTE_PAIRS
    sums = (npu_ints)((npu_shorts)sums + (npu_shorts)npu_pair_products(codes, x));
    NPU_OPAQUE(sums); /* or GCC holds all the products at once, and spills them */
    return sums;
#else
    return npu_dot_of_bytes(sums, codes, x);
#endif
}

NPU_VECTOR void npu_code_step(npu_block_sums sums[], int first, const npu_stored *weights,
                              const int8_t *values, const int32_t *starts, int is_scaled,
                              npu_step_tile t) {
    const int8_t *factors = (const int8_t *)(weights + 4 * t.width);
    npu_block_sums own[NPU_MATVEC_PIXELS];
    npu_ints codes[NPU_MATVEC_VECTORS];
    NPU_UNROLLED(i, t.pixels)
        NPU_UNROLLED(v, t.vectors)
            own[i][v] = npu_splat(NPU_HAS_BYTE_PAIRS ? 0 : starts[i * t.apart]);
    NPU_UNROLLED(word, 8) {
        NPU_UNROLLED(v, t.vectors)
            codes[v] = weights[word / 2 * t.width + first + v] >> word % 2 * 4 & 0x0F0F0F0F;
        NPU_UNROLLED(i, t.pixels) {
            const npu_ints x = npu_splat_word(values + i * t.apart * NPU_STEP_INPUTS, word);
            NPU_UNROLLED(v, t.vectors) own[i][v] = npu_dot_codes(own[i][v], codes[v], x);
        }
    }
    NPU_UNROLLED(v, t.vectors) {
        const npu_ints factor =
            is_scaled ? npu_load_i8(factors + (first + v) * NPU_LANES, NPU_LANES) : npu_splat(1);
        NPU_UNROLLED(i, t.pixels) {
            if (NPU_HAS_BYTE_PAIRS)
                own[i][v] =
                    npu_dot_pairs(npu_splat(starts[i * t.apart]), own[i][v], npu_splat(0x00010001));
            sums[i][first + v] += own[i][v] * factor;
        }
    }
}

/* The form is a constant. `first` is the first pixel's first step among the inputs. */
NPU_VECTOR void npu_sum_steps(npu_block_sums to[], const npu_stored *block,
                              const npu_staged_inputs *x, int32_t first, int form,
                              npu_step_tile t) {
    const int bytes = t.width * npu_step_bytes(form);
    const int32_t start = NPU_HAS_BYTE_PAIRS && form == NPU_BYTE_STEPS ? x->starts[first] : 0;
    const uint8_t *at = (const uint8_t *)(block + NPU_MATVEC_CONSTANTS * t.width);
    npu_block_sums sums[NPU_MATVEC_PIXELS];
    NPU_UNROLLED(i, t.pixels)
        NPU_UNROLLED(v, t.width) sums[i][v] = block[NPU_FIRST_SUMS * t.width + v] + start;
    for (ptrdiff_t step = first; step < first + t.apart; step++, at += bytes) {
        const npu_stored *weights = (const npu_stored *)at;
        const int8_t *values = x->values + step * NPU_STEP_INPUTS;
        const int8_t *signs = x->signs + NPU_HAS_BYTE_PAIRS * step * NPU_STEP_INPUTS;
        npu_fetch_ahead(at, bytes);
        NPU_UNROLLED(part, t.width / t.vectors) {
            if (part) __asm__("" : "+r"(values), "+r"(signs)); /* or GCC spills all the inputs */
            if (form == NPU_BYTE_STEPS)
                npu_byte_step(*sums, weights, values, signs, t.width);
            else if (form == NPU_HALVED_STEPS)
                npu_halved_step(sums, part * t.vectors, weights, values, signs, t);
            else
                npu_code_step(sums, part * t.vectors, weights, values, x->starts + step,
                              form == NPU_SCALED_STEPS, t);
        }
    }
    NPU_UNROLLED(i, t.pixels)
        NPU_UNROLLED(v, t.width) to[i][v] = sums[i][v];
}

/* Bytes come only with one pixel. */
NPU_VECTOR void npu_sum_block(npu_block_sums to[], const npu_matvec *m, const npu_stored *block,
                              const npu_staged_inputs *x, int32_t first, int pixels, int width) {
    const npu_step_tile t = {pixels, pixels > 1 ? width / 2 : width, width, m->steps};
    if (m->form == NPU_BYTE_STEPS && pixels == 1)
        npu_sum_steps(to, block, x, first, NPU_BYTE_STEPS, t);
    if (m->form == NPU_CODE_STEPS) npu_sum_steps(to, block, x, first, NPU_CODE_STEPS, t);
    if (m->form == NPU_SCALED_STEPS) npu_sum_steps(to, block, x, first, NPU_SCALED_STEPS, t);
    if (m->form == NPU_HALVED_STEPS) npu_sum_steps(to, block, x, first, NPU_HALVED_STEPS, t);
}

#endif
