/* One head's keys and values, staged for attention's products as words of 32 bits. Each word holds
 * so many `terms` of a sum: four bytes, two int16 or one float. That number is a constant wherever
 * it is used. */
#ifndef NPU_VECTOR_HEAD_H
#define NPU_VECTOR_HEAD_H

#include "kernels/attention.h"
#include "vector/across.h"

enum { NPU_INT_TERMS = NPU_HAS_BYTE_DOT ? 4 : 2 };

/* Shares are unsigned bytes, so queries are made so too. x86 multiplies such bytes by signed ones,
 * and Arm by unsigned ones. */
#if NPU_HAS_BYTE_DOT && !NPU_BYTE_OFFSET
enum { NPU_KEY_OFFSET = 128 };

NPU_VECTOR npu_ints npu_dot_unsigned(npu_ints sums, npu_ints a, npu_ints b) {
    __asm__("udot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
    return sums;
}
#else
enum { NPU_KEY_OFFSET = 0 };
#define npu_dot_unsigned npu_dot_bytes
#endif
enum { NPU_QUERY_OFFSET = NPU_HAS_BYTE_DOT ? 128 : 0 };

NPU_VECTOR npu_ints npu_dot_terms(int terms, npu_ints sums, npu_ints lhs, npu_ints rhs) {
#if NPU_HAS_BYTE_DOT
    if (terms == 4) return npu_dot_unsigned(sums, lhs, rhs);
#endif
    return terms == 1 ? npu_dot_reals(sums, lhs, rhs) : npu_dot_pairs(sums, lhs, rhs);
}

/* Adds up the integers of each word. */
NPU_VECTOR npu_ints npu_add_terms(int terms, npu_ints sums, npu_ints x, int is_lhs) {
    const npu_ints ones = npu_splat(terms == 4 ? 0x01010101 : 0x00010001);
    return npu_dot_terms(terms, sums, is_lhs ? x : ones, is_lhs ? ones : x);
}

/* The lanes of a vector are keys in `keys`, and channels in `values`. A run of keys is as many
 * vectors of them as a word has terms. Its values' word i holds lane i of each of those vectors,
 * which is how shares pack without crossing lanes. */
typedef struct {
    const npu_heads *p;
    const npu_call *call;
    int32_t number, staged; /* of the keys' own head, and how many of its keys are ready */
    int32_t words, value_vectors;
    npu_ints *keys;   /* for each vector of keys, each word */
    npu_ints *starts; /* for each vector of keys, what the queries' zero point takes off a score */
    npu_ints *values; /* for each word, each vector of channels */
} npu_head;

/* A token's channels from `channel` on, up to `most`, which are copied if they lie apart. */
typedef struct {
    const void *start;
    int32_t count;
} npu_elements;

NPU_VECTOR npu_elements npu_elements_at(npu_ints *spare, const npu_tensor *t, const void *data,
                                        ptrdiff_t token, int32_t channel, int32_t most, int terms) {
    const int32_t size = terms == 1 ? 4 : 1, count = npu_min(t->channels - channel, most);
    const uint8_t *start =
        (const uint8_t *)data + size * (token + (ptrdiff_t)channel * t->channel_stride);
    if (t->channel_stride == 1) return (npu_elements){start, count};
    npu_copy_elements(spare, 1, start, t->channel_stride, count, size);
    return (npu_elements){spare, count};
}

/* A vector of a token's words from `word` on, with zeros after its end. */
NPU_VECTOR npu_ints npu_words_at(const npu_tensor *t, const void *data, ptrdiff_t token,
                                 int32_t word, int terms, int has_offset) {
    npu_ints spare;
    const npu_elements c =
        npu_elements_at(&spare, t, data, token, word * terms, terms * NPU_LANES, terms);
    if (terms == 2) return npu_load_i8_as_pairs(c.start, c.count);
    const npu_ints x = npu_load_bytes(c.start, terms == 1 ? 4 * c.count : c.count);
    const npu_ints signs = npu_splat(~0x7F7F7F7F);
    return terms == 4 && has_offset ? x ^ npu_load_bytes(&signs, c.count) : x;
}

NPU_VECTOR void npu_transpose_words(npu_ints x[NPU_LANES]) {
    NPU_ACROSS(round) {
        const npu_ints is_second = (npu_lane_numbers() & 1 << round) != 0;
        NPU_UNROLLED(i, NPU_LANES) {
            if (!(i >> round & 1)) continue;
            const npu_ints first = x[i ^ 1 << round], second = x[i];
            const npu_ints crossing = npu_partners(npu_where(is_second, first, second), round);
            x[i ^ 1 << round] = npu_where(is_second, crossing, first);
            x[i] = npu_where(is_second, second, crossing);
        }
    }
}

/* A vector of keys from the `first` on. The last key stands in for those after it. */
NPU_VECTOR void npu_stage_keys(const npu_head *h, int32_t first, int terms) {
    const npu_tensor t = h->p->keys;
    npu_ints *const to = h->keys + (ptrdiff_t)(first / NPU_LANES) * h->words, sums = {0};
    for (int32_t word = 0; word < h->words; word += NPU_LANES) {
        npu_ints x[NPU_LANES];
        for (int32_t i = 0; i < NPU_LANES; i++) {
            const ptrdiff_t token = npu_index(&t, h->number, npu_min(first + i, t.width - 1), 0);
            x[i] = npu_words_at(&t, h->call->in[NPU_KEYS], token, word, terms, NPU_KEY_OFFSET);
        }
        npu_transpose_words(x);
        NPU_UNROLLED(i, NPU_LANES) {
            if (word + i < h->words) to[word + i] = x[i];
            if (terms > 1) sums = npu_add_terms(terms, sums, x[i], 0);
        }
    }
    h->starts[first / NPU_LANES] = sums * -(h->p->queries.zero_point + NPU_QUERY_OFFSET);
}

/* A run of keys from the `first` on. */
NPU_VECTOR void npu_stage_values(const npu_head *h, int32_t first, int terms) {
    const npu_tensor t = h->p->values;
    const void *const data = h->call->in[NPU_VALUES];
    const int32_t vectors = h->value_vectors;
    npu_ints *to = h->values + (ptrdiff_t)(first / terms) * vectors;
    for (int32_t key = first; key < npu_min(first + NPU_LANES, t.width); key++) {
        ptrdiff_t tokens[4];
        NPU_UNROLLED(i, terms)
            tokens[i] = npu_index(&t, h->number, npu_min(key + i * NPU_LANES, t.width - 1), 0);
        for (int32_t v = 0; v < vectors; v++) {
            npu_words word = {0};
            NPU_UNROLLED(i, terms) {
                npu_ints spare;
                const npu_elements c =
                    npu_elements_at(&spare, &t, data, tokens[i], v * NPU_LANES, NPU_LANES, terms);
                const npu_ints x = npu_load_as(terms == 1 ? NPU_F32 : NPU_I8, c.start, 0, c.count);
                word |= ((npu_words)x & UINT32_MAX >> (32 - 32 / terms)) << 32 / terms * i;
            }
            *to++ = (npu_ints)word ^ (terms == 4 && NPU_KEY_OFFSET ? ~0x7F7F7F7F : 0);
        }
    }
}

/* Keys are staged only once some query sees them. */
NPU_VECTOR void npu_stage_head(npu_head *h, int32_t number, int32_t keys, int terms) {
    if (h->number != number) h->number = number, h->staged = 0;
    for (; h->staged < keys; h->staged += NPU_LANES) {
        npu_stage_keys(h, h->staged, terms);
        if (h->staged % (terms * NPU_LANES) == 0) npu_stage_values(h, h->staged, terms);
    }
}

#endif
