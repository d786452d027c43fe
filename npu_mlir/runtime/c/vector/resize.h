/* Resizing, a piece of a row at a time, down all the rows. Each source row is blended across once,
 * and kept for the output rows that follow. */
#ifndef NPU_VECTOR_RESIZE_H
#define NPU_VECTOR_RESIZE_H

#include "kernels/resize.h"
#include "vector/elementwise.h"

enum { NPU_MOST_TAPS = 4 }; /* along either axis */

typedef npu_ints npu_piece_values[NPU_PIECE_VECTORS];

/* For each tap across: each pixel's offset in bytes, and the bits of each value's weight. */
typedef struct {
    npu_piece piece;
    int32_t vectors;
    npu_piece_values offsets[NPU_MOST_TAPS], weights[NPU_MOST_TAPS];
} npu_columns;

/* Sums so many rows by their weights. */
typedef void npu_blend_down(npu_ints *restrict to, const npu_ints *const rows[],
                            const npu_i32 *weights, const npu_resize *, int32_t vectors);

NPU_INLINE int npu_can_resize(const npu_resize *p) {
    return p->row_taps <= NPU_MOST_TAPS && p->column_taps <= NPU_MOST_TAPS &&
           p->input.channel_stride == 1;
}

NPU_VECTOR void npu_locate_columns(npu_columns *columns, const npu_resize *p,
                                   const npu_call *call) {
    const npu_piece piece = columns->piece;
    const npu_i32 *weights = (const npu_i32 *)call->in[NPU_COLUMN_WEIGHTS];
    columns->vectors = npu_vectors_for(piece.pixels * piece.run.count);
    for (int32_t tap = 0; tap < p->column_taps; tap++) {
        columns->weights[tap][columns->vectors - 1] = npu_splat(0);
        for (int32_t x = 0; x < piece.pixels; x++) {
            const int32_t at = (piece.run.x + x) * p->column_taps + tap;
            ((npu_i32 *)columns->offsets[tap])[x] = npu_source_column(p, call, at) *
                                                    p->input.pixel_stride *
                                                    npu_type_size(p->input.type);
            npu_fill_line((uint8_t *)columns->weights[tap] + 4 * x * piece.run.count,
                          (const uint8_t *)(weights + at), piece.run.count, 4);
        }
    }
}

NPU_VECTOR void npu_blend_across(npu_ints *to, const npu_columns *columns, const npu_resize *p,
                                 const npu_call *call, int32_t y) {
    const npu_piece piece = columns->piece;
    const int32_t vectors = columns->vectors, real = npu_holds_reals(&p->input);
    npu_piece_values collected, buffer;
    npu_grid row = npu_grid_of(&p->input, call->in[0], npu_run_at(piece.run, y, 0), piece.pixels);
    row.zero_point = 0;
    const npu_grid dense = npu_dense_grid_like(&row, collected);
    for (int32_t tap = 0; tap < p->column_taps; tap++) {
        npu_pick_runs(collected, row.start, (const npu_i32 *)columns->offsets[tap], piece.pixels,
                      piece.run.count * npu_type_size(row.type));
        const npu_stored *x = npu_read_values(buffer, &dense), *weights = columns->weights[tap];
        for (int32_t i = 0; i < vectors; i++) {
            const npu_ints sum = tap ? to[i] : npu_splat(0);
            to[i] = real ? npu_dot_reals(sum, x[i], weights[i]) : sum + x[i] * weights[i];
        }
    }
}

/* A slot that holds the source row, or else one that none of this output row's taps needs. */
NPU_INLINE int npu_slot_for(const int32_t *held, const int32_t *sources, int32_t taps,
                            int32_t tap) {
    int spare = 0;
    for (int slot = 0; slot < taps; slot++) {
        int is_needed = 0;
        if (held[slot] == sources[tap]) return slot;
        for (int32_t other = 0; other < taps; other++) is_needed |= held[slot] == sources[other];
        if (!is_needed) spare = slot;
    }
    return spare;
}

NPU_OUTLINED void npu_resize_by(const npu_resize *p, const npu_call *call, npu_blend_down *blend,
                                npu_writer *write) {
    const int32_t taps = p->row_taps;
    npu_columns columns;
    npu_piece_values slots[NPU_MOST_TAPS], results;
    for (columns.piece = npu_pieces(call);
         npu_next_piece(&columns.piece, call->channels, p->output.width) &&
         columns.piece.run.y == call->rows.begin;) {
        int32_t held[NPU_MOST_TAPS] = {-1, -1, -1, -1}, sources[NPU_MOST_TAPS];
        npu_locate_columns(&columns, p, call);
        for (npu_run run = columns.piece.run; run.y < call->rows.end; run.y++) {
            const npu_ints *rows[NPU_MOST_TAPS];
            for (int32_t tap = 0; tap < taps; tap++)
                sources[tap] = npu_source_row(p, call, run.y * taps + tap);
            for (int32_t tap = 0; tap < taps; tap++) {
                const int slot = npu_slot_for(held, sources, taps, tap);
                if (held[slot] != sources[tap])
                    npu_blend_across(slots[slot], &columns, p, call, sources[tap]);
                held[slot] = sources[tap];
                rows[tap] = slots[slot];
            }
            blend(results, rows, (const npu_i32 *)call->in[NPU_ROW_WEIGHTS] + run.y * taps, p,
                  columns.vectors);
            const npu_grid grid = npu_grid_of(&p->output, call->out, run, columns.piece.pixels);
            write(&grid, results, &p->bounds);
        }
    }
}

#endif
