/* A long line lies along the lanes. Of many short ones, as segmentation has at each pixel, each
 * lane takes its own. */
#include "npu_math.h"
#include "vector/across.h"

enum { NPU_SHORT_LINE = 32 };

NPU_INLINE int npu_accepts_softmax_real(const npu_line *p) {
    return npu_is_real_line(p) && p->real > 0;
}

/* For x up to 0, as 2^n times a Taylor series. What would be subnormal is zero. */
NPU_VECTOR npu_reals npu_falling_exp(npu_reals x) {
    static const float series[] = {1 / 720.0f, 1 / 120.0f, 1 / 24.0f, 1 / 6.0f, 0.5f, 1, 1};
    const npu_ints twos = npu_nearest(npu_largest_reals(x, npu_splat_real(-87)) * 1.44269504f);
    npu_reals rest = npu_fma(npu_to_reals(twos), npu_splat_real(-0.693359375f), x);
    rest = npu_fma(npu_to_reals(twos), npu_splat_real(2.12194440e-4f), rest);
    npu_reals power = npu_splat_real(1 / 5040.0f);
    NPU_UNROLLED(i, 7) power = npu_fma(rest, power, npu_splat_real(series[i]));
    return (npu_reals)((npu_ints)(power * (npu_reals)((twos + 127) << 23)) & ~(x < -87.0f));
}

/* In place. With `along`, all the lanes belong to one line. */
NPU_OUTLINED void npu_softmax_lanes(npu_reals *values, int32_t count, const npu_line *p,
                                    int along) {
    const float beta = p->real;
    const int logarithm = p->logarithm;
    npu_reals largest = npu_splat_real(-NPU_INFINITY), total = {0};
    for (int32_t i = 0; i < count; i++) largest = npu_largest_reals(values[i], largest);
    if (along) {
        NPU_ACROSS(round)
            largest = npu_largest_reals((npu_reals)npu_partners((npu_ints)largest, round), largest);
    }
    for (int32_t i = 0; i < count; i++) {
        npu_reals below = (values[i] - largest) * beta;
        NPU_OPAQUE(below);
        const npu_reals power = npu_falling_exp(below);
        total += power;
        values[i] = logarithm ? below : power;
    }
    if (along) total = npu_real_total(total);
    if (logarithm) {
        const npu_reals offset = npu_splat_real(npu_log(total[0]));
        for (int32_t i = 0; i < count; i++) values[i] -= offset;
    } else {
        for (int32_t i = 0; i < count; i++) values[i] /= total;
    }
}

NPU_VECTOR void npu_softmax_long_lines(const npu_line *p, const npu_call *call,
                                       const npu_bounds *bounds) {
    const int32_t vectors = npu_vectors_for(p->input.channels);
    const npu_ints nothing = (npu_ints)npu_splat_real(-NPU_INFINITY);
    npu_ints buffer[NPU_LINE_VECTORS];
    npu_reals values[NPU_LINE_VECTORS];
    NPU_EACH_LINE(y, x, call, p->output) {
        const npu_stored *from = npu_read_line(buffer, p, call, y, x);
        for (int32_t i = 0; i < vectors; i++)
            values[i] = (npu_reals)npu_where(npu_inside_line(p, i), from[i], nothing);
        npu_softmax_lanes(values, vectors, p, 1);
        const npu_grid line = npu_line_at(&p->output, call->out, y, x);
        npu_write_reals(&line, (const npu_stored *)values, bounds);
    }
}

/* So many softmaxes from (y, x) on, along the row or `down`, as a line for each class. */
NPU_INLINE npu_grid npu_classes_at(const npu_tensor *t, const void *data, int32_t y, int32_t x,
                                   int32_t lines, int down) {
    npu_grid grid = npu_transposed(npu_line_at(t, data, y, x));
    grid.length = lines;
    grid.step = down ? t->row_stride : t->pixel_stride;
    return grid;
}

NPU_VECTOR void npu_softmax_short_lines(const npu_line *p, const npu_call *call,
                                        const npu_bounds *bounds) {
    const int32_t classes = p->input.channels, width = p->output.width;
    const int32_t most = NPU_LINE_VECTORS / 4 / classes * NPU_LANES;
    const int down = width == 1 && !p->input.ring && !p->output.ring;
    npu_ints buffer[NPU_LINE_VECTORS / 4];
    npu_reals values[NPU_SHORT_LINE];
    for (int32_t y = call->rows.begin, x = 0; y < call->rows.end;) {
        const int32_t lines = npu_min(most, down ? call->rows.end - y : width - x);
        const npu_grid input = npu_classes_at(&p->input, call->in[0], y, x, lines, down);
        const npu_grid output = npu_classes_at(&p->output, call->out, y, x, lines, down);
        const npu_stored *from = npu_read_values(buffer, &input);
        for (int32_t at = 0; at < lines; at += NPU_LANES) {
            const int32_t count = npu_min(lines - at, NPU_LANES);
            for (int32_t c = 0; c < classes; c++)
                values[c] = (npu_reals)npu_load_as(NPU_F32, from, c * lines + at, count);
            npu_softmax_lanes(values, classes, p, 0);
            for (int32_t c = 0; c < classes; c++)
                npu_store_as(NPU_F32, buffer, c * lines + at, (npu_ints)values[c], count);
        }
        npu_write_reals(&output, buffer, bounds);
        if (down || (x += lines) == width) x = 0, y += down ? lines : 1;
    }
}

/* The choice ignores the call's rows, so that any split among threads rounds alike. */
NPU_OUTLINED void npu_vector_softmax_real(const npu_line *p, const npu_call *call) {
    const npu_bounds bounds = npu_no_bounds(NPU_F32);
    const int64_t lines = (int64_t)p->output.height * p->output.width;
    if (p->input.channels <= NPU_SHORT_LINE && lines >= NPU_LANES / 2 && !p->logarithm)
        npu_softmax_short_lines(p, call, &bounds);
    else
        npu_softmax_long_lines(p, call, &bounds);
}
