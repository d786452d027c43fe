/* Real Fourier transforms of int16 or int32, which round as TFLite Micro's do. Each stage divides
 * by its radix, and sums wrap around. The tables hold, in the signal's type, the roots of the
 * stages and those that part even from odd samples. numerics/fixed_fft.py has the same steps. */
#include "kernels/routine.h"

typedef struct {
    npu_tensor input, output;
    int32_t points, inverse;
} npu_fixed_spectrum;

/* `bits` follow the point. */
typedef struct {
    int64_t re, im;
    int32_t bits;
} npu_phasor;

NPU_INLINE int64_t npu_wrap(int64_t x, int32_t bits) {
    return bits == 15 ? (int16_t)x : (int32_t)x;
}

NPU_INLINE npu_phasor npu_get_phasor(const void *pairs, int32_t index, int32_t bits) {
    const npu_i16 *narrow = (const npu_i16 *)pairs;
    const npu_i32 *wide = (const npu_i32 *)pairs;
    if (bits == 15) return (npu_phasor){narrow[2 * index], narrow[2 * index + 1], bits};
    return (npu_phasor){wide[2 * index], wide[2 * index + 1], bits};
}

NPU_INLINE void npu_put_phasor(void *pairs, int32_t index, npu_phasor x) {
    npu_i16 *narrow = (npu_i16 *)pairs;
    npu_i32 *wide = (npu_i32 *)pairs;
    if (x.bits == 15)
        narrow[2 * index] = (int16_t)x.re, narrow[2 * index + 1] = (int16_t)x.im;
    else
        wide[2 * index] = (int32_t)x.re, wide[2 * index + 1] = (int32_t)x.im;
}

NPU_INLINE npu_phasor npu_rotate(npu_phasor x, npu_phasor by) {
    const uint64_t half = (uint64_t)1 << (x.bits - 1);
    const int64_t re = (int64_t)(half + (uint64_t)(x.re * by.re) - (uint64_t)(x.im * by.im));
    const int64_t im = (int64_t)(half + (uint64_t)(x.re * by.im) + (uint64_t)(x.im * by.re));
    return (npu_phasor){npu_wrap(re >> x.bits, x.bits), npu_wrap(im >> x.bits, x.bits), x.bits};
}

NPU_INLINE npu_phasor npu_shrink(npu_phasor x, int32_t divisor) {
    return npu_rotate(x, (npu_phasor){(INT32_MAX >> (31 - x.bits)) / divisor, 0, x.bits});
}

NPU_INLINE npu_phasor npu_join(npu_phasor a, int sign, npu_phasor b) {
    const int64_t re = a.re + sign * b.re, im = a.im + sign * b.im;
    return (npu_phasor){npu_wrap(re, a.bits), npu_wrap(im, a.bits), a.bits};
}

NPU_INLINE npu_phasor npu_conjugate(npu_phasor x) {
    return (npu_phasor){x.re, npu_wrap(-x.im, x.bits), x.bits};
}

/* As npu_fft_stage does, with a radix of 2 or 4. */
NPU_INLINE void npu_fixed_stage(const npu_fixed_spectrum *p, void *to, const void *from,
                                int32_t size, int32_t radix, const void *roots, int32_t bits) {
    const int32_t gap = p->points / radix, count = gap / size, sign = p->inverse ? -1 : 1;
    for (int32_t n = 0; n < gap; n++) {
        const int32_t start = n - n % count;
        npu_phasor x[4];
        for (int32_t q = 0; q < radix; q++) {
            x[q] = npu_shrink(npu_get_phasor(from, start * radix + q * count + n % count, bits),
                              radix);
            if (q) x[q] = npu_rotate(x[q], npu_get_phasor(roots, q * start, bits));
        }
        if (radix == 4) {
            const npu_phasor even = npu_join(x[0], -1, x[2]), odd = npu_join(x[1], -1, x[3]);
            const npu_phasor turned = {odd.im, -odd.re, bits};
            npu_put_phasor(to, n + gap, npu_join(even, sign, turned));
            npu_put_phasor(to, n + 3 * gap, npu_join(even, -sign, turned));
            x[0] = npu_join(x[0], 1, x[2]), x[1] = npu_join(x[1], 1, x[3]);
        }
        npu_put_phasor(to, n, npu_join(x[0], 1, x[1]));
        npu_put_phasor(to, n + p->points / 2, npu_join(x[0], -1, x[1]));
    }
}

/* Between the transform of pairs of samples and that of the samples, either way. */
NPU_INLINE void npu_fixed_split(const npu_fixed_spectrum *p, void *to, const void *from,
                                const void *roots, int32_t bits) {
    const int32_t n = p->points;
    npu_phasor ends = npu_get_phasor(from, 0, bits);
    if (p->inverse) {
        const int64_t last = npu_get_phasor(from, n, bits).re;
        ends = npu_join((npu_phasor){ends.re, ends.re, bits}, 1, (npu_phasor){last, -last, bits});
        npu_put_phasor(to, 0, npu_shrink(ends, 2));
    } else {
        ends = npu_shrink(ends, 2);
        npu_put_phasor(to, 0, (npu_phasor){ends.re + ends.im, 0, bits});
        npu_put_phasor(to, n, (npu_phasor){ends.re - ends.im, 0, bits});
    }
    for (int32_t k = 1, shift = !p->inverse; k <= n / 2; k++) {
        const npu_phasor a = npu_shrink(npu_get_phasor(from, k, bits), 2);
        const npu_phasor b = npu_shrink(npu_conjugate(npu_get_phasor(from, n - k, bits)), 2);
        const npu_phasor even = npu_join(a, 1, b);
        const npu_phasor odd = npu_rotate(npu_join(a, -1, b), npu_get_phasor(roots, k, bits));
        int64_t sums[] = {even.re + odd.re, even.im + odd.im, even.re - odd.re, odd.im - even.im};
        for (int i = 0; i < 4; i++) sums[i] = (int32_t)sums[i] >> shift;
        npu_put_phasor(to, k, (npu_phasor){sums[0], sums[1], bits});
        npu_put_phasor(to, n - k, (npu_phasor){sums[2], sums[3], bits});
    }
}

NPU_KERNEL void npu_fixed_fft(const npu_fixed_spectrum *p, const npu_call *call) {
    const int32_t bytes = npu_type_size(p->input.type), bits = 8 * bytes - 1;
    NPU_EACH_LINE(y, x, call, p->output) {
        const uint8_t *points =
            (const uint8_t *)call->in[0] + bytes * npu_index(&p->input, y, x, 0);
        uint8_t *out = (uint8_t *)call->out + bytes * npu_index(&p->output, y, x, 0);
        uint8_t *first = (uint8_t *)call->scratch, *second = first + 2 * bytes * p->points;
        if (p->inverse) npu_fixed_split(p, first, points, call->in[2], bits), points = first;
        for (int32_t size = 1, radix; size < p->points; size *= radix) {
            radix = p->points / size & 0x55555555 ? 4 : 2;
            uint8_t *done = points == first ? second : first;
            npu_fixed_stage(p, done, points, size, radix, call->in[1], bits);
            points = done;
        }
        if (p->inverse)
            npu_copy_bytes(out, points, (size_t)2 * bytes * p->points);
        else
            npu_fixed_split(p, out, points, call->in[2], bits);
    }
}

#ifdef NPU_CHECKS
static int check_npu_fixed_spectrum(const site *s, const npu_fixed_spectrum *p) {
    const int32_t type = p->input.type, n = p->points;
    if ((type != NPU_I16 && type != NPU_I32) || !within(n, 1, MAX_STRIDE) || n & (n - 1)) return 0;
    const int32_t bytes = npu_type_size(type), extra = p->inverse ? 2 : 0;
    return gives(s, &p->output, type) && p->output.channels == 2 * n + 2 - extra &&
           has_input(s, 0, &p->input, (shape){p->output.height, p->output.width, 2 * n + extra}) &&
           p->input.channel_stride == 1 && p->output.channel_stride == 1 &&
           has_table(s, 1, 2 * n, bytes) && has_table(s, 2, n / 2 * 2 + 2, bytes) &&
           has_scratch(s, n * bytes);
}
#endif
