/* Grids, which are two axes of a tensor, and the copy between any two of one shape. */
#ifndef NPU_VECTOR_GRID_H
#define NPU_VECTOR_GRID_H

#include "vector/elements.h"

/* So many lines of one length. The steps, between lines and within one, count elements. */
typedef struct {
    uint8_t *start;
    ptrdiff_t line_step, step;
    int32_t lines, length, type, zero_point;
} npu_grid;

/* Each line is the run's channels of one pixel. */
NPU_INLINE npu_grid npu_grid_of(const npu_tensor *t, const void *data, npu_run run,
                                int32_t pixels) {
    const ptrdiff_t first = npu_index(t, run.y, run.x, run.channel);
    return (npu_grid){(uint8_t *)data + first * npu_type_size(t->type),
                      t->pixel_stride,
                      t->channel_stride,
                      pixels,
                      run.count,
                      t->type,
                      t->zero_point};
}

NPU_INLINE npu_grid npu_transposed(npu_grid g) {
    return (npu_grid){g.start, g.step, g.line_step, g.length, g.lines, g.type, g.zero_point};
}

NPU_INLINE int npu_is_dense_grid(const npu_grid *g) {
    return g->step == 1 && (g->lines == 1 || g->line_step == g->length);
}

NPU_INLINE npu_grid npu_dense_grid_like(const npu_grid *g, void *start) {
    return (npu_grid){(uint8_t *)start, g->length, 1, g->lines, g->length, g->type, g->zero_point};
}

/* The integers that hold any elements of a size, up to four bytes. */
NPU_INLINE int32_t npu_type_of_size(int32_t size) {
    return size == 1 ? NPU_I8 : size == 2 ? NPU_I16 : NPU_I32;
}

/* For lines of one to two elements of a type. The second overlaps the first as far as it must. */
#define NPU_COPY_ENDS(type)                                                                        \
    if (bytes >= (ptrdiff_t)sizeof(type)) {                                                        \
        typedef type loose __attribute__((aligned(1), may_alias));                                 \
        const type head = *(const loose *)from, tail = *((const loose *)(from + bytes) - 1);       \
        *(loose *)to = head, *((loose *)(to + bytes) - 1) = tail;                                  \
        return;                                                                                    \
    }

typedef int32_t npu_half_vector __attribute__((vector_size(NPU_VECTOR_BYTES / 2)));
typedef int32_t npu_four_words __attribute__((vector_size(16)));

/* Short lines are quicker without a call of memmove. */
NPU_VECTOR void npu_copy_line(uint8_t *to, const uint8_t *from, ptrdiff_t bytes) {
    if (bytes > 2 * NPU_VECTOR_BYTES) {
        npu_copy_bytes(to, from, (size_t)bytes);
        return;
    }
    NPU_COPY_ENDS(npu_ints)
    NPU_COPY_ENDS(npu_half_vector)
    NPU_COPY_ENDS(npu_four_words)
    NPU_COPY_ENDS(int64_t)
    NPU_COPY_ENDS(int32_t)
    NPU_COPY_ENDS(int16_t)
    NPU_COPY_ENDS(int8_t)
}

/* Runs a statement with `out` and `in` as pointers to elements of that size. Where steps are
 * constants, the compiler finds the shuffles. */
/* clang-format off */
#define NPU_AS(T, statement) { T *out = (T *)to; const T *in = (const T *)from; statement; }
#define NPU_BY_SIZE(statement)                                                                     \
    if (size == 1) NPU_AS(uint8_t, statement)                                                      \
    else if (size == 2) NPU_AS(npu_i16, statement)                                                 \
    else NPU_AS(npu_i32, statement)

NPU_VECTOR void npu_interleave(void *restrict to, const void *restrict from, ptrdiff_t plane,
                               ptrdiff_t count, int32_t size, int planes) {
    NPU_BY_SIZE(for (ptrdiff_t i = 0; i < count; i++)
                    NPU_UNROLLED(k, planes) out[i * planes + k] = in[k * plane + i])
}

NPU_VECTOR void npu_copy_spaced(void *restrict to, ptrdiff_t to_step, const void *restrict from,
                                ptrdiff_t from_step, ptrdiff_t count, int32_t size) {
    NPU_BY_SIZE(for (ptrdiff_t i = 0; i < count; i++) out[i * to_step] = in[i * from_step])
}
/* clang-format on */

NPU_VECTOR void npu_fill_line(uint8_t *to, const uint8_t *from, ptrdiff_t count, int32_t size) {
    const npu_ints all = npu_splat(size == 1   ? (int32_t)(*from * 0x01010101u)
                                   : size == 2 ? (int32_t)(*(const npu_f16 *)from * 0x10001u)
                                               : *(const npu_i32 *)from);
    ptrdiff_t bytes = count * size;
    for (; bytes >= NPU_VECTOR_BYTES; bytes -= NPU_VECTOR_BYTES, to += NPU_VECTOR_BYTES)
        npu_store(to, all);
    if (bytes) npu_store_bytes(to, all, (int32_t)bytes);
}

/* Each round swaps the two off-diagonal quarters of every square of some size. */
NPU_VECTOR void npu_transpose_lanes(npu_ints rows[NPU_LANES]) {
    NPU_UNROLLED(round, __builtin_ctz(NPU_LANES)) {
        const int apart = 1 << round;
        const npu_ints other = npu_lane_numbers() ^ apart, right = other < npu_lane_numbers();
        NPU_UNROLLED(i, NPU_LANES) {
            if (i & apart) continue;
            const npu_ints upper = rows[i], lower = rows[i + apart];
            rows[i] = npu_where(right, npu_pick_lanes(lower, other), upper);
            rows[i + apart] = npu_where(right, lower, npu_pick_lanes(upper, other));
        }
    }
}

/* For lines that are contiguous in `to`, and that lie side by side in `from`. */
NPU_VECTOR void npu_transpose_grid(npu_grid to, npu_grid from) {
    const int32_t type = npu_type_of_size(npu_type_size(to.type));
    npu_ints square[NPU_LANES] = {{0}};
    for (ptrdiff_t line = 0; line < to.lines; line += NPU_LANES)
        for (ptrdiff_t at = 0; at < to.length; at += NPU_LANES) {
            const int32_t lines = npu_min(to.lines - (int32_t)line, NPU_LANES);
            const int32_t length = npu_min(to.length - (int32_t)at, NPU_LANES);
            for (int32_t i = 0; i < length; i++)
                square[i] = npu_load_as(type, from.start, (at + i) * from.step + line, lines);
            npu_transpose_lanes(square);
            for (int32_t i = 0; i < lines; i++)
                npu_store_as(type, to.start, (line + i) * to.line_step + at, square[i], length);
        }
}

NPU_VECTOR void npu_copy_spaced_lines(npu_grid to, npu_grid from) {
    const int32_t size = npu_type_size(to.type);
    if (to.length < 8 && to.lines > to.length) to = npu_transposed(to), from = npu_transposed(from);
    for (ptrdiff_t line = 0; line < to.lines; line++) {
        uint8_t *output = to.start + line * to.line_step * size;
        const uint8_t *input = from.start + line * from.line_step * size;
        if (to.step == 1 && from.step == 2)
            npu_copy_spaced(output, 1, input, 2, to.length, size);
        else if (to.step == 1 && from.step == 0)
            npu_fill_line(output, input, to.length, size);
        else
            npu_copy_spaced(output, to.step, input, from.step, to.length, size);
    }
}

NPU_VECTOR void npu_copy_turned_grid(npu_grid to, npu_grid from) {
    const int32_t size = npu_type_size(to.type), crosses = to.step == 1 && from.line_step == 1;
    const int32_t planes = crosses && to.line_step == to.length && to.lines >= 8 ? to.length : 0;
    if (to.step == 1 && from.step == 1)
        for (ptrdiff_t line = 0; line < to.lines; line++)
            npu_copy_line(to.start + line * to.line_step * size,
                          from.start + line * from.line_step * size, (ptrdiff_t)to.length * size);
    else if (planes == 2)
        npu_interleave(to.start, from.start, from.step, to.lines, size, 2);
    else if (planes == 3)
        npu_interleave(to.start, from.start, from.step, to.lines, size, 3);
    else if (planes == 4)
        npu_interleave(to.start, from.start, from.step, to.lines, size, 4);
    else if (crosses && from.step && npu_min(to.lines, to.length) >= NPU_LANES / 2)
        npu_transpose_grid(to, from);
    else
        npu_copy_spaced_lines(to, from);
}

/* Copies `count` grids, which lie so many elements apart. Elements have up to four bytes. */
NPU_OUTLINED void npu_copy_grids(const npu_grid *target, ptrdiff_t target_step,
                                 const npu_grid *source, ptrdiff_t source_step, int32_t count) {
    const int turns = /* so that the target's lines are contiguous, if any can be */
        target->lines > 1 && (target->length == 1 || (target->step != 1 && target->line_step == 1));
    npu_grid to = turns ? npu_transposed(*target) : *target;
    npu_grid from = turns ? npu_transposed(*source) : *source;
    const int32_t size = npu_type_size(to.type);
    for (; count--; to.start += target_step * size, from.start += source_step * size)
        npu_copy_turned_grid(to, from);
}

NPU_VECTOR void npu_copy_grid(const npu_grid *to, const npu_grid *from) {
    npu_copy_grids(to, 0, from, 0, 1);
}

/* Puts runs of so many bytes side by side. Each comes from its own offset, in bytes. */
NPU_OUTLINED void npu_pick_runs(void *to, const uint8_t *from, const int32_t *offsets,
                                int32_t count, int32_t bytes) {
#define NPU_PICK_RUNS(size)                                                                        \
    case size:                                                                                     \
        for (ptrdiff_t i = 0; i < count; i++)                                                      \
            __builtin_memcpy((uint8_t *)to + i * size, from + offsets[i], size);                   \
        break;
    switch (bytes) {
        NPU_PICK_RUNS(1)
        NPU_PICK_RUNS(2)
        NPU_PICK_RUNS(4)
        NPU_PICK_RUNS(8)
    default:
        for (ptrdiff_t i = 0; i < count; i++)
            npu_copy_line((uint8_t *)to + i * bytes, from + offsets[i], bytes);
    }
}

#endif
