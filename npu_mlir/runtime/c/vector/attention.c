/* A tile of queries at a time goes from its scores to its results. The scores of that tile are all
 * that ever exist, and they end with the last key that the mask lets it see. */
#include "vector/curves.h"
#include "vector/head.h"

enum { NPU_QUERY_TILE = 6, NPU_MOST_ATTENTION_SCRATCH = 1 << 28 };

NPU_INLINE int npu_accepts_attention(const npu_heads *p) {
    return npu_attention_scratch(p) <= NPU_MOST_ATTENTION_SCRATCH;
}

/* A tile's rows of words, times vectors of words. The steps count vectors. */
typedef struct {
    npu_ints *sums;
    const npu_ints *lhs, *rhs;
    ptrdiff_t sum_step, lhs_step;     /* between rows */
    ptrdiff_t word_step, vector_step; /* in the rhs */
    int32_t rows, words, vectors;
} npu_tile_product;

NPU_VECTOR void npu_multiply_tile(const npu_tile_product *m, int32_t first, int rows, int vectors,
                                  int terms) {
    const npu_ints *rhs = m->rhs + first * m->vector_step;
    const npu_stored_word *lhs = (const npu_stored_word *)m->lhs, *const end = lhs + m->words;
    npu_ints sums[NPU_QUERY_TILE][NPU_TILE_VECTORS], y[NPU_TILE_VECTORS];
    NPU_UNROLLED(i, rows)
        NPU_UNROLLED(v, vectors) sums[i][v] = npu_splat(0);
    do {
        NPU_UNROLLED(v, vectors) y[v] = rhs[v * m->vector_step];
        rhs += m->word_step;
        NPU_UNROLLED(i, rows) {
            const npu_ints x = npu_splat(lhs[i * NPU_LANES * m->lhs_step]);
            NPU_UNROLLED(v, vectors) sums[i][v] = npu_dot_terms(terms, sums[i][v], x, y[v]);
        }
    } while (++lhs < end);
    NPU_UNROLLED(i, rows)
        NPU_UNROLLED(v, vectors) m->sums[i * m->sum_step + first + v] = sums[i][v];
}

NPU_VECTOR void npu_multiply_rows(const npu_tile_product *m, int rows, int terms) {
    int32_t v = 0;
    for (; v + NPU_TILE_VECTORS <= m->vectors; v += NPU_TILE_VECTORS)
        npu_multiply_tile(m, v, rows, NPU_TILE_VECTORS, terms);
    if (NPU_TILE_VECTORS > 2 && v + 2 <= m->vectors)
        npu_multiply_tile(m, v, rows, 2, terms), v += 2;
    if (v < m->vectors) npu_multiply_tile(m, v, rows, 1, terms);
}

/* It fills a whole tile or half of one, and the rows beyond `rows` are never read. */
NPU_OUTLINED void npu_multiply_words(const npu_tile_product *given, int is_real) {
    const npu_tile_product m = *given;
    const int is_half = m.rows <= NPU_QUERY_TILE / 2;
    if (is_real && is_half) npu_multiply_rows(&m, NPU_QUERY_TILE / 2, 1);
    if (is_real && !is_half) npu_multiply_rows(&m, NPU_QUERY_TILE, 1);
    if (!is_real && is_half) npu_multiply_rows(&m, NPU_QUERY_TILE / 2, NPU_INT_TERMS);
    if (!is_real && !is_half) npu_multiply_rows(&m, NPU_QUERY_TILE, NPU_INT_TERMS);
}

typedef struct {
    int32_t head, first, rows, keys;
    npu_ints *queries, *scores, *results;
    ptrdiff_t query_step, score_step;
    const npu_f32 *mask; /* the last row that was looked at, and how many keys it lets be seen */
    int32_t in_sight;
} npu_query_tile;

NPU_VECTOR npu_reals npu_highest(npu_reals x) {
    NPU_ACROSS(round) x = npu_largest_reals((npu_reals)npu_partners((npu_ints)x, round), x);
    return x;
}

NPU_VECTOR int32_t npu_count_keys_in_sight(const npu_heads *p, const npu_f32 *mask) {
    int32_t count = p->keys.width;
    if (count < NPU_LANES) return count;
    npu_reals highest = (npu_reals)npu_load(mask + count - NPU_LANES);
    for (int32_t i = 0; i + NPU_LANES <= count; i += NPU_LANES)
        highest = npu_largest_reals((npu_reals)npu_load(mask + i), highest);
    const float limit = npu_highest(highest)[0] - npu_hiding_depth(p);
    while (count > NPU_LANES &&
           !npu_any_zero((npu_reals)npu_load(mask + count - NPU_LANES) < limit))
        count -= NPU_LANES;
    while (count > 1 && mask[count - 1] < limit) count--;
    return count;
}

/* Also finds what the keys' zero point takes off each query's scores, and how many keys are seen.
 */
NPU_VECTOR void npu_stage_queries(npu_query_tile *q, const npu_head *h, int32_t *starts,
                                  int terms) {
    const npu_heads *p = h->p;
    const npu_tensor t = p->queries;
    q->keys = 0;
    for (int32_t i = 0; i < q->rows; i++) {
        const ptrdiff_t token = npu_index(&t, q->head, q->first + i, 0);
        const npu_f32 *mask = npu_mask_row(p, h->call, q->head, q->first + i);
        npu_ints *to = q->queries + i * q->query_step, sums = {0};
        for (int32_t word = 0; word < h->words; word += NPU_LANES, to++) {
            *to = npu_words_at(&t, h->call->in[NPU_QUERIES], token, word, terms, NPU_QUERY_OFFSET);
            if (terms > 1) sums = npu_add_terms(terms, sums, *to, 1);
        }
        const uint32_t zeros = (uint32_t)t.channels * (uint32_t)(t.zero_point + NPU_QUERY_OFFSET);
        starts[i] = (int32_t)((zeros - (uint32_t)npu_lane_total(sums)) *
                              (uint32_t)(p->keys.zero_point + NPU_KEY_OFFSET));
        if (mask != q->mask) q->mask = mask, q->in_sight = npu_count_keys_in_sight(p, mask);
        q->keys = npu_max(q->keys, q->in_sight);
    }
}

/* From sums to scores, in place, in whole runs. Returns the largest. */
NPU_VECTOR npu_reals npu_score_row(npu_ints *row, const npu_head *h, int32_t keys, int32_t start,
                                   const npu_f32 *mask, int terms) {
    const npu_ints nothing = (npu_ints)npu_splat_real(-NPU_INFINITY), *const starts = h->starts;
    const float scale = h->p->score_scale;
    const int replaces = h->p->replaces;
    npu_reals highest = (npu_reals)nothing;
    ptrdiff_t v = 0;
#define NPU_SCORE(count, is_masked)                                                                \
    {                                                                                              \
        npu_reals x = terms == 1 ? (npu_reals)row[v] : npu_to_reals(row[v] + starts[v] + start);   \
        x *= scale;                                                                                \
        if (is_masked) {                                                                           \
            const npu_reals m = (npu_reals)npu_load_as(NPU_F32, mask, v * NPU_LANES, count);       \
            NPU_OPAQUE(x);                                                                         \
            x = (replaces ? (npu_reals)((npu_ints)x & (m == 0.0f)) : x) + m;                       \
        }                                                                                          \
        row[v] = (npu_ints)x;                                                                      \
        if (count < NPU_LANES) row[v] = npu_where(npu_lane_numbers() < count, row[v], nothing);    \
        highest = npu_largest_reals((npu_reals)row[v], highest);                                   \
    }
    for (; !mask && v < keys / NPU_LANES; v++) NPU_SCORE(NPU_LANES, 0)
    for (; v < keys / NPU_LANES; v++) NPU_SCORE(NPU_LANES, 1)
    if (keys % NPU_LANES) NPU_SCORE((keys & (NPU_LANES - 1)), mask)
    return npu_highest(highest);
}

/* A row's shares, relative to its largest: their total, and that of their bytes. */
typedef struct {
    npu_reals reals;
    npu_ints bytes;
} npu_share_totals;

/* From so many vectors of scores to words of shares, in place. The first starts a word. */
NPU_VECTOR void npu_share_vectors(npu_ints *row, ptrdiff_t first, int count, npu_reals largest,
                                  float steps, npu_share_totals *totals, int terms) {
    npu_reals shares[NPU_ABREAST];
    npu_words word = {0};
    NPU_UNROLLED(i, count) shares[i] = ((npu_reals)row[first + i] - largest) * NPU_LOG2_E;
    npu_exp2(shares, count);
    NPU_UNROLLED(i, count) {
        const npu_ints byte =
            npu_least(npu_nearest(shares[i] * steps), npu_splat(NPU_LARGEST_SHARE));
        totals->reals += shares[i];
        word |= terms == 1 ? (npu_words)shares[i] : (npu_words)byte << 32 / terms * (i % terms);
        if (i + 1 < count && (i + 1) % terms) continue;
        row[(size_t)(first + i) / terms] = (npu_ints)word;
        if (terms > 1) totals->bytes = npu_add_terms(terms, totals->bytes, (npu_ints)word, 1);
        word = (npu_words){0};
    }
}

NPU_VECTOR npu_share_totals npu_share_row(npu_ints *row, int32_t vectors, npu_reals largest,
                                          float steps, int terms) {
    npu_share_totals totals = {{0}, {0}};
    ptrdiff_t v = 0;
    for (; v + NPU_ABREAST <= vectors; v += NPU_ABREAST)
        npu_share_vectors(row, v, NPU_ABREAST, largest, steps, &totals, terms);
    NPU_UNROLLED(rest, NPU_ABREAST)
        if (rest && vectors - v == rest)
            npu_share_vectors(row, v, rest, largest, steps, &totals, terms);
    return totals;
}

NPU_VECTOR void npu_write_attended(npu_f32 *to, const npu_ints *sums, npu_share_totals totals,
                                   const npu_heads *p, int terms) {
    const int32_t channels = p->values.channels, zero = p->values.zero_point + NPU_KEY_OFFSET;
    const npu_ints excess = npu_splat(terms == 1 ? 0 : npu_lane_total(totals.bytes)) * zero;
    const float total = npu_real_total(totals.reals)[0], factor = p->result_scale / total;
    const int32_t kept = p->guarded && total != total ? 0 : -1;
    for (int32_t c = 0; c < channels; c += NPU_LANES, sums++) {
        const npu_reals x = terms == 1 ? (npu_reals)*sums : npu_to_reals(*sums - excess);
        npu_store_as(NPU_F32, to, c, (npu_ints)(x * factor) & kept,
                     npu_min(channels - c, NPU_LANES));
    }
}

NPU_VECTOR void npu_attend_tile(npu_query_tile *q, npu_head *h, int terms) {
    const npu_heads *p = h->p;
    int32_t starts[NPU_QUERY_TILE];
    npu_reals largest[NPU_QUERY_TILE];
    npu_share_totals totals[NPU_QUERY_TILE];
    npu_stage_queries(q, h, starts, terms);
    npu_stage_head(h, npu_shared_head(p, q->head), q->keys, terms);
    const int32_t vectors = npu_vectors_for(q->keys), run = terms * NPU_LANES;
    const int32_t words = q->keys / run * NPU_LANES + npu_min(q->keys % run, NPU_LANES);
    const npu_tile_product scores = {.sums = q->scores,
                                     .lhs = q->queries,
                                     .rhs = h->keys,
                                     .sum_step = q->score_step,
                                     .lhs_step = q->query_step,
                                     .word_step = 1,
                                     .vector_step = h->words,
                                     .rows = q->rows,
                                     .words = h->words,
                                     .vectors = vectors};
    const npu_tile_product results = {.sums = q->results,
                                      .lhs = q->scores,
                                      .rhs = h->values,
                                      .sum_step = h->value_vectors,
                                      .lhs_step = q->score_step,
                                      .word_step = h->value_vectors,
                                      .vector_step = 1,
                                      .rows = q->rows,
                                      .words = words,
                                      .vectors = h->value_vectors};
    npu_multiply_words(&scores, terms == 1);
    for (int32_t i = 0; i < q->rows; i++)
        largest[i] = npu_score_row(q->scores + i * q->score_step, h, q->keys, starts[i],
                                   npu_mask_row(p, h->call, q->head, q->first + i), terms);
    for (int32_t i = 0; i < q->rows; i++)
        totals[i] = npu_share_row(q->scores + i * q->score_step, vectors, largest[i],
                                  p->share_steps, terms);
    npu_multiply_words(&results, terms == 1);
    for (int32_t i = 0; i < q->rows; i++)
        npu_write_attended(npu_attended(p, h->call, q->head, q->first + i),
                           q->results + i * h->value_vectors, totals[i], p, terms);
}

NPU_VECTOR void npu_attend(const npu_heads *p, const npu_call *call, int terms) {
    const npu_head_part part = npu_head_part_of(p, call);
    const int32_t runs = (p->keys.width + terms * NPU_LANES - 1) / (terms * NPU_LANES);
    npu_head h = {.p = p, .call = call, .number = -1};
    npu_query_tile q = {.score_step = runs * terms, .in_sight = p->keys.width};
    h.words = (p->keys.channels + terms - 1) / terms;
    h.value_vectors = npu_vectors_for(p->values.channels);
    q.query_step = npu_vectors_for(h.words);
    h.keys = (npu_ints *)((uint8_t *)call->scratch + -(uintptr_t)call->scratch % NPU_VECTOR_BYTES);
    h.starts = h.keys + q.score_step * h.words;
    h.values = h.starts + q.score_step;
    q.results = h.values + (ptrdiff_t)runs * NPU_LANES * h.value_vectors;
    q.queries = q.results + NPU_QUERY_TILE * h.value_vectors;
    q.scores = q.queries + NPU_QUERY_TILE * q.query_step;
    /* Idle rows must not hold subnormal floats, which are slow. */
    for (ptrdiff_t i = 0; i < NPU_QUERY_TILE * (q.query_step + q.score_step); i++)
        q.queries[i] = npu_splat(0);
    for (q.head = part.heads.begin; q.head < part.heads.end; q.head++)
        for (q.first = part.queries.begin; q.first < part.queries.end; q.first += q.rows) {
            q.rows = npu_min(part.queries.end - q.first, NPU_QUERY_TILE);
            npu_attend_tile(&q, &h, terms);
        }
}

NPU_OUTLINED void npu_vector_attention(const npu_heads *given, const npu_call *call) {
    const npu_heads p = *given; /* which no store can change */
    if (p.queries.type == NPU_F32)
        npu_attend(&p, call, 1);
    else
        npu_attend(&p, call, NPU_INT_TERMS);
}
