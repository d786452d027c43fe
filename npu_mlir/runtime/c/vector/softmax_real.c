/* A softmax over a few classes, as segmentation has at each pixel. Each lane takes one line. */
#include "kernels/line.h"
#include "vector/rescale.h"

enum { NPU_SHORT_LINE = 32 };

NPU_INLINE int npu_accepts_softmax_real(const npu_line *p) {
    return p->input.type == NPU_F32 && p->output.type == NPU_F32 && !p->logarithm && p->real > 0 &&
           p->input.channels <= NPU_SHORT_LINE;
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

NPU_VECTOR void npu_softmax_lanes(npu_reals *values, int32_t channels, float beta) {
    npu_reals largest = npu_splat_real(-NPU_INFINITY), total = {0};
    for (int32_t c = 0; c < channels; c++) largest = npu_largest_reals(values[c], largest);
    for (int32_t c = 0; c < channels; c++)
        total += values[c] = npu_falling_exp((values[c] - largest) * beta);
    for (int32_t c = 0; c < channels; c++) values[c] /= total;
}

NPU_OUTLINED void npu_vector_softmax_real(const npu_line *given, const npu_call *call) {
    const npu_line p = *given;
    npu_reals values[NPU_SHORT_LINE];
    for (int32_t c = 0; c < p.input.channels; c++) values[c] = npu_splat_real(0);
    for (int32_t y = call->rows.begin, x = 0; y < call->rows.end && p.output.width;) {
        npu_f32 *lines[NPU_LANES];
        int32_t count = 0;
        for (; count < NPU_LANES && y < call->rows.end; count++) {
            const npu_f32 *from = (const npu_f32 *)call->in[0] + npu_index(&p.input, y, x, 0);
            for (ptrdiff_t c = 0; c < p.input.channels; c++)
                values[c][count] = from[c * p.input.channel_stride];
            lines[count] = (npu_f32 *)call->out + npu_index(&p.output, y, x, 0);
            if (++x == p.output.width) x = 0, y++;
        }
        npu_softmax_lanes(values, p.input.channels, p.real);
        for (int32_t i = 0; i < count; i++)
            for (ptrdiff_t c = 0; c < p.input.channels; c++)
                lines[i][c * p.output.channel_stride] = values[c][i];
    }
}
