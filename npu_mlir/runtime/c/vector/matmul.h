/* Products of computed matrices. Nothing can be packed ahead, so they go by parts that fit the
 * stack: a band of rows, a tile's width of columns, and a slice of the axis that is summed. */
#ifndef NPU_VECTOR_MATMUL_H
#define NPU_VECTOR_MATMUL_H

#include "kernels/matmul.h"
#include "vector/values.h"

enum {
    NPU_MATMUL_WIDTH = NPU_TILE_VECTORS * NPU_LANES,
    NPU_MATMUL_TILE = NPU_TILE_PIXELS(NPU_TILE_VECTORS), /* in rows */
    NPU_MATMUL_BAND = 8 * NPU_MATMUL_TILE,
    NPU_MATMUL_SLICE = 64
};

typedef npu_ints npu_matmul_row[NPU_TILE_VECTORS];

/* Of the output, and of both operands for one slice. */
typedef struct {
    npu_run columns; /* its x is the first row */
    int32_t rows, first, depth;
} npu_matmul_part;

typedef void npu_matmul_function(const npu_matmul *, const npu_call *, npu_matmul_part);

NPU_INLINE int npu_next_slice(npu_matmul_part *part, const npu_matmul *p) {
    part->first += part->depth;
    part->depth = npu_min(p->lhs.channels - part->first, NPU_MATMUL_SLICE);
    return part->depth > 0;
}

/* Row after row, each as long as the slice. */
NPU_VECTOR const npu_i32 *npu_read_lhs(npu_ints *buffer, const npu_matmul *p, const npu_call *call,
                                       npu_matmul_part part) {
    const npu_run run = {part.columns.y, part.columns.x, part.first, part.depth};
    const npu_grid grid = npu_grid_of(&p->lhs, call->in[0], run, part.rows);
    return (const npu_i32 *)npu_read_values(buffer, &grid);
}

/* Makes rows of a tile's width out of shorter ones, which may start at `to` as well. */
NPU_OUTLINED void npu_widen_rows(npu_matmul_row *to, const npu_stored *from, int32_t rows,
                                 int32_t length) {
    for (int32_t row = rows - 1; row >= 0; row--)
        for (int32_t i = NPU_TILE_VECTORS - 1; i >= 0; i--) {
            const int32_t count = npu_min(length - i * NPU_LANES, NPU_LANES);
            to[row][i] = count > 0 ? npu_load_as(NPU_I32, from, row * length + i * NPU_LANES, count)
                                   : npu_splat(0);
        }
}

NPU_VECTOR const npu_stored *npu_read_rhs(npu_matmul_row *buffer, const npu_matmul *p,
                                          const npu_call *call, npu_matmul_part part) {
    const npu_run run = npu_run_at(part.columns, part.columns.y, part.first);
    const npu_grid grid = npu_grid_of(&p->rhs, call->in[1], run, part.depth);
    const npu_stored *values = npu_read_values(*buffer, &grid);
    if (run.count == NPU_MATMUL_WIDTH) return values;
    npu_widen_rows(buffer, values, part.depth, run.count);
    return *buffer;
}

/* Adds to the sums of whole tiles. Rows past the last one repeat it. */
NPU_VECTOR void npu_multiply_tiles(npu_matmul_row *sums, const npu_i32 *lhs, const npu_stored *rhs,
                                   int32_t rows, int32_t words, int real) {
    for (int32_t top = 0; top < rows; top += NPU_MATMUL_TILE) {
        npu_matmul_row tile[NPU_MATMUL_TILE];
        const npu_i32 *lines[NPU_MATMUL_TILE];
        NPU_UNROLLED(row, NPU_MATMUL_TILE) {
            lines[row] = lhs + npu_min(top + row, rows - 1) * words;
            NPU_UNROLLED(i, NPU_TILE_VECTORS) tile[row][i] = sums[top + row][i];
        }
        ptrdiff_t k = 0;
        do {
            npu_matmul_row y;
            NPU_UNROLLED(i, NPU_TILE_VECTORS) y[i] = rhs[k * NPU_TILE_VECTORS + i];
            NPU_UNROLLED(row, NPU_MATMUL_TILE) {
                const npu_ints x = npu_splat(lines[row][k]);
                NPU_UNROLLED(i, NPU_TILE_VECTORS)
                    tile[row][i] = real ? npu_dot_reals(tile[row][i], x, y[i])
                                        : npu_dot_pairs(tile[row][i], x, y[i]);
            }
        } while (++k < words);
        NPU_UNROLLED(row, NPU_MATMUL_TILE)
            NPU_UNROLLED(i, NPU_TILE_VECTORS) sums[top + row][i] = tile[row][i];
    }
}

NPU_VECTOR void npu_clear_sums(npu_matmul_row *sums, int32_t rows) {
    const int32_t tiles = (rows + NPU_MATMUL_TILE - 1) / NPU_MATMUL_TILE;
    __builtin_memset(sums, 0, tiles * NPU_MATMUL_TILE * sizeof *sums);
}

/* The results' rows are a tile wide, however few columns the part has. */
NPU_VECTOR void npu_write_part(const npu_matmul *p, const npu_call *call, npu_matmul_part part,
                               npu_matmul_row *results, npu_writer *write) {
    npu_grid row = npu_grid_of(&p->output, call->out, part.columns, 1);
    for (int32_t i = 0; i < part.rows; i++, row.start += row.line_step * npu_type_size(row.type))
        write(&row, results[i], &p->bounds);
}

NPU_VECTOR void npu_multiply_by(const npu_matmul *p, const npu_call *call,
                                npu_matmul_function *function) {
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < p->output.width; x += NPU_MATMUL_BAND)
            for (int32_t c = call->channels.begin; c < call->channels.end; c += NPU_MATMUL_WIDTH) {
                const npu_run columns = {y, x, c,
                                         npu_min(call->channels.end - c, NPU_MATMUL_WIDTH)};
                function(p, call,
                         (npu_matmul_part){columns, npu_min(p->output.width - x, NPU_MATMUL_BAND),
                                           0, 0});
            }
}

#endif
