/* Each channel of a part of a row is computed as a plane, and the store interleaves them. */
#include "kernels/image.h"
#include "vector/camera.h"
#include "vector/steps.h"
#include "vector/values.h"

enum { NPU_PLANE_VECTORS = 256 / NPU_LANES };

typedef npu_ints npu_pixels[NPU_PIXEL];

/* For some pixels of a row: the frame's columns on either side, and the later one's weight. */
typedef struct {
    npu_ints before[NPU_PLANE_VECTORS], after[NPU_PLANE_VECTORS], weights[NPU_PLANE_VECTORS];
    npu_ints inside[NPU_PLANE_VECTORS];
    int32_t count, vectors;
} npu_sources;

NPU_INLINE int npu_accepts_aipp(const npu_image *p) {
    return npu_can_fetch(&p->input) &&
           (npu_holds_reals(&p->output) ||
            (npu_can_write_ints(&p->output, &p->bounds) && npu_can_count_steps(p->step)));
}

NPU_VECTOR void npu_locate_sources(npu_sources *s, const npu_image *p, const npu_call *call,
                                   int32_t x) {
    const npu_i32 *region = (const npu_i32 *)call->in[NPU_REGION];
    s->count = npu_min(p->output.width - x, NPU_PLANE_VECTORS * NPU_LANES);
    s->vectors = npu_vectors_for(s->count);
    for (int32_t i = 0; i < s->vectors * NPU_LANES; i++) {
        const int32_t at = x + npu_min(i, s->count - 1),
                      column = npu_tap(&p->window.columns, at, 0);
        npu_neighbours found = {npu_clamp(column, 0, p->input.width - 1), 0, 0};
        if (region)
            found = npu_neighbours_of(at, p->output.width, region[0], region[2], p->input.width);
        ((npu_i32 *)s->before)[i] = found.before;
        ((npu_i32 *)s->after)[i] = found.after;
        ((npu_i32 *)s->weights)[i] = found.weight;
        ((npu_i32 *)s->inside)[i] = -(region || found.before == column);
    }
}

NPU_VECTOR void npu_blend_region(npu_pixels *pixels, const npu_sources *s, const npu_image *p,
                                 const npu_call *call, int32_t row) {
    const npu_i32 *region = (const npu_i32 *)call->in[NPU_REGION];
    const npu_neighbours y =
        npu_neighbours_of(row, p->output.height, region[1], region[3], p->input.height);
    npu_ints corners[4][NPU_PLANE_VECTORS];
    for (int i = 0; i < 4; i++)
        npu_fetch_pixels(corners[i], &p->camera, &p->input, call, i / 2 ? y.after : y.before,
                         i % 2 ? s->after : s->before, s->vectors);
    for (int c = 0; c < NPU_PIXEL; c++)
        for (int32_t i = 0; i < s->vectors; i++) {
            npu_ints x[4];
            NPU_UNROLLED(k, 4) x[k] = npu_channel_of(corners[k][i], &p->camera, c);
            const npu_ints upper = x[0] * 256 + (x[1] - x[0]) * s->weights[i];
            const npu_ints lower = x[2] * 256 + (x[3] - x[2]) * s->weights[i];
            pixels[i][c] = (upper * 256 + (lower - upper) * y.weight + (1 << 15)) >> 16;
        }
}

/* Returns 0 for a row in the margins, whose pixels are then any others. */
NPU_VECTOR int npu_find_pixels(npu_pixels *pixels, const npu_sources *s, const npu_image *p,
                               const npu_call *call, int32_t row) {
    const int32_t y = npu_tap(&p->window.rows, row, 0),
                  nearest = npu_clamp(y, 0, p->input.height - 1);
    if (call->in[NPU_REGION]) {
        npu_blend_region(pixels, s, p, call, row);
    } else {
        npu_ints words[NPU_PLANE_VECTORS];
        npu_fetch_pixels(words, &p->camera, &p->input, call, nearest, s->before, s->vectors);
        for (int32_t i = 0; i < s->vectors; i++) npu_split_pixels(pixels[i], words[i], &p->camera);
    }
    for (int32_t i = 0; i < s->vectors; i++) npu_convert_all_colours(pixels[i], &p->camera);
    return call->in[NPU_REGION] || y == nearest;
}

NPU_VECTOR void npu_make_image_row(const npu_sources *s, const npu_image *p, const npu_call *call,
                                   npu_run run) {
    const npu_normalization channels[NPU_PIXEL] = {p->c0, p->c1, p->c2, p->c3};
    npu_pixels pixels[NPU_PLANE_VECTORS];
    npu_ints planes[NPU_PIXEL * NPU_PLANE_VECTORS];
    const int32_t is_inside = -npu_find_pixels(pixels, s, p, call, run.y);
    for (int32_t c = 0; c < run.count; c++) {
        const npu_normalization n = channels[run.channel + c];
        for (int32_t i = 0; i < s->vectors; i++) {
            const npu_reals x = (npu_to_reals(pixels[i][run.channel + c]) - n.mean) * n.scale;
            npu_store(
                (npu_f32 *)planes + c * s->count + i * NPU_LANES,
                npu_where(s->inside[i] & is_inside, (npu_ints)x, (npu_ints)npu_splat_real(n.fill)));
        }
    }
    const npu_grid grid = npu_transposed(npu_grid_of(&p->output, call->out, run, s->count));
    if (npu_holds_reals(&p->output)) {
        npu_write_reals(&grid, planes, &p->bounds);
        return;
    }
    const npu_stepper stepper = npu_stepper_for(p->step, p->ties_away);
    for (int32_t i = 0; i < npu_vectors_for(run.count * s->count); i++)
        planes[i] = npu_count_steps((npu_reals)planes[i], &stepper);
    npu_write_ints(&grid, planes, &p->bounds);
}

NPU_OUTLINED void npu_vector_aipp(const npu_image *p, const npu_call *call) {
    npu_run run = {0, 0, call->channels.begin, call->channels.end - call->channels.begin};
    npu_sources sources;
    for (; run.count && run.x < p->output.width; run.x += sources.count) {
        npu_locate_sources(&sources, p, call, run.x);
        for (run.y = call->rows.begin; run.y < call->rows.end; run.y++)
            npu_make_image_row(&sources, p, call, run);
    }
}
