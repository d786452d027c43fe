/* The Fourier transform of each frame of real signals, by Stockham's algorithm in the scratch.
 * An even length is transformed as half as many complex points. The tables are the window and the
 * `length` roots of unity. */
#include "kernels/routine.h"
#include "npu_math.h"

enum { NPU_COMPLEX, NPU_MAGNITUDE, NPU_POWER };

typedef struct {
    npu_tensor input, output;
    int32_t frame, step, length, form;
} npu_spectrum;

typedef struct {
    npu_f32 re, im;
} npu_complex;

NPU_INLINE npu_complex npu_turn(npu_complex x, npu_complex by) {
    return (npu_complex){x.re * by.re - x.im * by.im, x.re * by.im + x.im * by.re};
}

/* Joins transforms of `size` points, `radix` at a time, into `count` longer ones. Each point of
 * a transform is followed by the same point of the others. */
NPU_INLINE void npu_fft_stage(npu_complex *restrict to, const npu_complex *restrict from,
                              int32_t size, int32_t radix, int32_t count, const npu_complex *roots,
                              int32_t length) {
    const int32_t gap = length / (size * radix);
    for (int32_t k = 0; k < size; k++, to += count, from += radix * count) {
        for (int32_t j = 0; j < count && radix == 2; j++) {
            const npu_complex a = from[j], b = npu_turn(from[count + j], roots[k * gap]);
            to[j] = (npu_complex){a.re + b.re, a.im + b.im};
            to[size * count + j] = (npu_complex){a.re - b.re, a.im - b.im};
        }
        for (int32_t n = 0; n < radix * count && radix > 2; n++) {
            const int32_t part = n / count, j = n % count, turn = (k + part * size) * gap;
            npu_complex sum = from[j];
            for (int32_t q = 1, root = turn; q < radix; q++, root = (root + turn) % length) {
                const npu_complex term = npu_turn(from[q * count + j], roots[root]);
                sum = (npu_complex){sum.re + term.re, sum.im + term.im};
            }
            to[part * size * count + j] = sum;
        }
    }
}

/* Bin k of the real signal whose even and odd samples were the parts of complex points. */
NPU_INLINE npu_complex npu_real_bin(const npu_complex *points, int32_t count, int32_t k,
                                    const npu_complex *roots) {
    const npu_complex a = points[k < count ? k : 0], b = points[k && k < count ? count - k : 0];
    const npu_complex odd = npu_turn((npu_complex){a.im + b.im, b.re - a.re}, roots[k]);
    return (npu_complex){0.5f * (a.re + b.re + odd.re), 0.5f * (a.im - b.im + odd.im)};
}

NPU_KERNEL void npu_rfft(const npu_spectrum *p, const npu_call *call) {
    const npu_complex *roots = (const npu_complex *)call->in[2];
    const int32_t is_odd = p->length % 2, count = is_odd ? p->length : p->length / 2;
    NPU_EACH_LINE(y, x, call, p->output) {
        npu_complex *points = (npu_complex *)call->scratch, *spare = points + count;
        npu_f32 *numbers = (npu_f32 *)call->scratch;
        for (int32_t i = 0; i < 2 * count; i++) numbers[i] = 0;
        for (int32_t i = 0; i < p->frame; i++)
            numbers[i << is_odd] =
                ((const npu_f32 *)call->in[1])[i] *
                NPU_AT(const npu_f32, call->in[0], p->input, 0, y, x * p->step + i);
        for (int32_t size = 1, radix = 2; size < count; size *= radix) {
            while (count / size % radix) radix++;
            npu_complex *const done = spare;
            npu_fft_stage(done, points, size, radix, count / size / radix, roots, p->length);
            spare = points, points = done;
        }
        npu_f32 *out = &NPU_AT(npu_f32, call->out, p->output, y, x, 0);
        for (int32_t k = 0; k <= p->length / 2; k++) {
            const npu_complex bin = is_odd ? points[k] : npu_real_bin(points, count, k, roots);
            const float power = bin.re * bin.re + bin.im * bin.im;
            if (p->form == NPU_COMPLEX)
                out[2 * k] = bin.re, out[2 * k + 1] = bin.im;
            else
                out[k] = p->form == NPU_POWER ? power : npu_sqrt(power);
        }
    }
}

#ifdef NPU_CHECKS
static int check_npu_spectrum(const site *s, const npu_spectrum *p) {
    if (!gives(s, &p->output, NPU_F32) || !is_contiguous(&p->output)) return 0;
    if (!within(p->length, 1, MAX_STRIDE) || !within(p->frame, 1, p->length)) return 0;
    const int64_t samples = times(p->output.width - 1, p->step) + p->frame;
    return p->output.channels == (p->length / 2 + 1) * (p->form == NPU_COMPLEX ? 2 : 1) &&
           p->step > 0 && samples <= MAX_POSITION &&
           takes(s, 0, &p->input, NPU_F32, (shape){1, p->output.height, (int32_t)samples}) &&
           has_table(s, 1, p->frame, 4) && has_table(s, 2, 2 * p->length, 4) &&
           has_scratch(s, p->length * (p->length % 2 ? 4 : 2));
}
#endif
