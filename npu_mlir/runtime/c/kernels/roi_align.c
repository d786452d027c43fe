/* Pools bilinear samples from each bin of each region. The rows of all images follow each other,
 * and so do those of all regions. */
#include "kernels/routine.h"
#include "npu_math.h"

enum { NPU_MOST_SAMPLES = 1024 };

typedef struct {
    npu_tensor input, regions, images, output;
    int32_t image_height, bin_rows, samples, half_pixel, largest;
    float scale;
} npu_regions;

/* One axis of a bin. */
typedef struct {
    float start, size;
    int32_t samples, length;
} npu_bin;

/* The two pixels around a sample. Far outside the image, neither has a weight. */
typedef struct {
    int32_t at[2];
    float weight[2];
} npu_sample;

NPU_INLINE npu_bin npu_bin_of(const npu_regions *p, const npu_call *call, npu_run bin, int is_row) {
    const float shift = p->half_pixel ? 0.5f : 0, most = NPU_MOST_SAMPLES;
    const int32_t region = bin.y / p->bin_rows;
    const float start = NPU_AT(const npu_f32, call->in[1], p->regions, 0, region, is_row);
    const float end = NPU_AT(const npu_f32, call->in[1], p->regions, 0, region, is_row + 2);
    float size = (end * p->scale - shift) - (start * p->scale - shift);
    if (!p->half_pixel && size < 1) size = 1;
    size /= (float)(is_row ? p->bin_rows : p->output.width);
    const float needed = size > 0 ? size < most ? size : most : 0;
    return (npu_bin){start * p->scale - shift +
                         (float)(is_row ? bin.y % p->bin_rows : bin.x) * size,
                     size, p->samples ? p->samples : -(int32_t)npu_floor(-needed),
                     is_row ? p->image_height : p->input.width};
}

NPU_INLINE npu_sample npu_around(const npu_bin *bin, int32_t sample) {
    float at = bin->start + ((float)sample + 0.5f) * bin->size / (float)bin->samples;
    if (!(at >= -1 && at <= (float)bin->length)) return (npu_sample){{0, 0}, {0, 0}};
    at = at > 0 ? at : 0;
    const int32_t last = bin->length - 1, low = npu_min((int32_t)at, last);
    const float beyond = low < last ? at - (float)low : 0;
    return (npu_sample){{low, npu_min(low + 1, last)}, {1 - beyond, beyond}};
}

NPU_KERNEL void npu_roi_align(const npu_regions *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        const npu_bin rows = npu_bin_of(p, call, run, 1), columns = npu_bin_of(p, call, run, 0);
        const int32_t count = rows.samples * columns.samples;
        int32_t image = NPU_AT(const npu_i32, call->in[2], p->images, 0, 0, run.y / p->bin_rows);
        image = npu_clamp(image, 0, p->input.height / p->image_height - 1);
        float totals[NPU_RUN] = {0}, pixel[NPU_RUN];
        for (int32_t n = 0; n < count; n++) {
            const npu_sample y = npu_around(&rows, n / columns.samples);
            const npu_sample x = npu_around(&columns, n % columns.samples);
            for (int corner = 0; corner < 4; corner++) {
                const float weight = y.weight[corner / 2] * x.weight[corner % 2];
                const int32_t row = image * p->image_height + y.at[corner / 2];
                npu_load_reals(pixel, &p->input, call->in[0],
                               npu_run_at(run, row, x.at[corner % 2]));
                for (int32_t i = 0; i < run.count; i++) {
                    const float term = weight * pixel[i];
                    if (!p->largest)
                        totals[i] += term;
                    else if (term > totals[i] || !(n || corner))
                        totals[i] = term;
                }
            }
        }
        for (int32_t i = 0; i < run.count && count && !p->largest; i++) totals[i] /= (float)count;
        npu_store_reals(call->out, &p->output, totals, run);
    }
}

#ifdef NPU_CHECKS
static int check_npu_regions(const site *s, const npu_regions *p) {
    if (!gives(s, &p->output, NPU_F32) || p->bin_rows < 1) return 0;
    const int32_t count = (p->output.height - 1) / p->bin_rows + 1;
    const shape used = {p->input.height, p->input.width, p->output.channels};
    return within(p->image_height, 1, used.height) && used.width > 0 &&
           within(p->samples, 0, NPU_MOST_SAMPLES) && takes(s, 0, &p->input, NPU_F32, used) &&
           takes(s, 1, &p->regions, NPU_F32, (shape){1, count, 4}) &&
           takes(s, 2, &p->images, NPU_I32, (shape){1, 1, count});
}
#endif
