/* Kernels compute on 32-bit values side by side, whatever a grid's type and steps are. As in
 * npu_access.h, those are floats, or else integers less their zero point. */
#ifndef NPU_VECTOR_VALUES_H
#define NPU_VECTOR_VALUES_H

#include "vector/grid.h"

enum { NPU_MOST_VALUES = 4096 }; /* of a grid that is read or written */

typedef void npu_writer(const npu_grid *, const npu_stored *values, const npu_bounds *);

NPU_INLINE int npu_holds_narrow_ints(const npu_tensor *t) {
    return npu_is_quantized(t->type) || t->type == NPU_U8;
}

/* The tensor whose values are the stored integers themselves. */
NPU_INLINE npu_tensor npu_as_stored(npu_tensor t) {
    t.zero_point = 0;
    return t;
}

/* The bounds of a tensor's type. */
NPU_INLINE npu_bounds npu_no_bounds(int32_t type) {
    const int32_t high = type == NPU_I8    ? 127
                         : type == NPU_U8  ? 255
                         : type == NPU_I16 ? 32767
                                           : INT32_MAX;
    return (npu_bounds){type == NPU_U8 ? 0 : ~high, high, -NPU_INFINITY, NPU_INFINITY};
}

/* Vector stores saturate, where a portable one would wrap around. */
NPU_INLINE int npu_can_write_ints(const npu_tensor *t, const npu_bounds *bounds) {
    const npu_bounds widest = npu_no_bounds(npu_holds_narrow_ints(t) ? t->type : NPU_I16);
    return (npu_holds_narrow_ints(t) || t->type == NPU_BOOL) && bounds->low >= widest.low &&
           bounds->high <= widest.high;
}

NPU_INLINE int npu_can_write_reals(const npu_tensor *t) {
    return npu_holds_reals(t) || t->type == NPU_BOOL;
}

/* Lines that the loops below take where they lie. */
typedef struct {
    uint8_t *start;
    ptrdiff_t line_step;
    int32_t count, length;
} npu_lines;

/* A dense grid is one long line. */
NPU_INLINE npu_lines npu_lines_of(const npu_grid *grid) {
    if (npu_is_dense_grid(grid)) return (npu_lines){grid->start, 0, 1, grid->lines * grid->length};
    return (npu_lines){grid->start, grid->line_step, grid->lines, grid->length};
}

/* A case of a switch, with a statement for `count` elements `at` a place in the lines, whose values
 * lie at `index`. */
#define NPU_CASE_BY_VECTORS(lines, statement)                                                      \
    for (ptrdiff_t line = 0, index = 0; line < lines.count; line++) {                              \
        const ptrdiff_t end = line * lines.line_step + lines.length;                               \
        ptrdiff_t at = line * lines.line_step;                                                     \
        for (const int32_t count = NPU_LANES; at + count <= end; at += count, index += count)      \
            statement;                                                                             \
        const int32_t count = lines.length & (NPU_LANES - 1);                                      \
        if (count) statement;                                                                      \
        index += count;                                                                            \
    }                                                                                              \
    break;

/* Returns whole vectors: those of `buffer`, or the grid itself if it has that form. */
NPU_OUTLINED const npu_stored *npu_read_values(npu_ints *buffer, const npu_grid *grid) {
    const int32_t total = grid->lines * grid->length, zero = grid->zero_point;
    const int is_wide = grid->type == NPU_F32 || grid->type == NPU_I32;
    npu_i16 collected[NPU_MOST_VALUES];
    npu_lines from = npu_lines_of(grid);
    if (grid->step != 1 || (from.count > 1 && from.length % NPU_LANES)) {
        const npu_grid dense = npu_dense_grid_like(grid, is_wide ? (void *)buffer : collected);
        buffer[npu_vectors_for(total) - 1] = npu_splat(0);
        npu_copy_grid(&dense, grid);
        if (is_wide) return buffer;
        from = (npu_lines){dense.start, 0, 1, total};
    }
    if (is_wide && from.count == 1 && total % NPU_LANES == 0) return (const npu_stored *)from.start;
#define NPU_READ(x) NPU_CASE_BY_VECTORS(from, npu_store((npu_i32 *)buffer + index, x))
    switch (grid->type) {
    case NPU_I8: NPU_READ(npu_load_as(NPU_I8, from.start, at, count) - zero)
    case NPU_I16: NPU_READ(npu_load_as(NPU_I16, from.start, at, count) - zero)
    case NPU_F16: NPU_READ((npu_ints)npu_load_f16(from.start + 2 * at, count))
    case NPU_U8:
    case NPU_BOOL: NPU_READ(npu_load_as(NPU_U8, from.start, at, count) - zero)
    default: NPU_READ(npu_load_as(NPU_F32, from.start, at, count))
    }
    return buffer;
}

/* Where values are stored: in the grid, or first in `spare` if its lines don't suit vectors. */
NPU_INLINE npu_lines npu_lines_to_write(const npu_grid *grid, void *spare) {
    const npu_lines lines = npu_lines_of(grid);
    if (grid->step == 1 && (lines.count == 1 || lines.length >= NPU_LANES / 2)) return lines;
    return (npu_lines){(uint8_t *)spare, 0, 1, grid->lines * grid->length};
}

NPU_VECTOR void npu_spread_out(const npu_grid *grid, void *spare) {
    const npu_grid dense = npu_dense_grid_like(grid, spare);
    npu_copy_grid(grid, &dense);
}

NPU_OUTLINED void npu_write_ints(const npu_grid *grid, const npu_stored *values,
                                 const npu_bounds *given) {
    npu_i32 spare[NPU_MOST_VALUES];
    const npu_lines to = npu_lines_to_write(grid, spare);
    const npu_bounds bounds = *given;
    const int32_t zero = grid->zero_point;
#define NPU_WRITE_INTS(type, expression)                                                           \
    NPU_CASE_BY_VECTORS(to, {                                                                      \
        const npu_ints x =                                                                         \
            npu_bounded_ints(npu_load_as(NPU_I32, values, index, count), zero, &bounds);           \
        npu_store_as(type, to.start, at, expression, count);                                       \
    })
    switch (grid->type) {
    case NPU_I8: NPU_WRITE_INTS(NPU_I8, x)
    case NPU_U8: NPU_WRITE_INTS(NPU_U8, x)
    case NPU_I16: NPU_WRITE_INTS(NPU_I16, x)
    case NPU_BOOL: NPU_WRITE_INTS(NPU_I8, -(x != 0))
    default: NPU_WRITE_INTS(NPU_I32, x)
    }
    if (to.start != grid->start) npu_spread_out(grid, spare);
}

NPU_OUTLINED void npu_write_reals(const npu_grid *grid, const npu_stored *values,
                                  const npu_bounds *given) {
    npu_i32 spare[NPU_MOST_VALUES];
    const npu_lines to = npu_lines_to_write(grid, spare);
    const npu_bounds bounds = *given;
#define NPU_WRITE_REALS(statement)                                                                 \
    NPU_CASE_BY_VECTORS(to, {                                                                      \
        const npu_ints x =                                                                         \
            npu_bounded_reals((npu_reals)npu_load_as(NPU_F32, values, index, count), &bounds);     \
        statement;                                                                                 \
    })
    switch (grid->type) {
    case NPU_F32: NPU_WRITE_REALS(npu_store_as(NPU_F32, to.start, at, x, count))
    case NPU_F16: NPU_WRITE_REALS(npu_store_f16(to.start + 2 * at, (npu_reals)x, count))
    default: NPU_WRITE_REALS(npu_store_as(NPU_I8, to.start, at, -((npu_reals)x != 0), count))
    }
    if (to.start != grid->start) npu_spread_out(grid, spare);
}

#endif
