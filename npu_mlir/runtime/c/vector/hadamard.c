/* The first rounds pair lanes, and the others whole vectors, in the portable kernel's order. */
#include "kernels/rotation.h"
#include "vector/elements.h"

NPU_INLINE int npu_accepts_hadamard(const npu_rotation *p) {
    return p->block >= NPU_LANES && p->input.channel_stride == 1 && p->output.channel_stride == 1;
}

NPU_VECTOR npu_reals npu_mix_lanes(npu_reals x) {
    const npu_ints lanes = npu_lane_numbers();
    NPU_UNROLLED(round, __builtin_ctz(NPU_LANES)) {
        const npu_ints signs = (npu_ints)((npu_words)(lanes >> round) << 31);
        x = (npu_reals)npu_pick_lanes((npu_ints)x, lanes ^ 1 << round) +
            (npu_reals)((npu_ints)x ^ signs);
    }
    return x;
}

NPU_OUTLINED void npu_vector_hadamard(const npu_rotation *p, const npu_call *call) {
    const npu_f32 *factors = (const npu_f32 *)call->in[1];
    const int32_t vectors = p->block / NPU_LANES;
    npu_reals values[NPU_LARGEST_BLOCK / NPU_LANES];
    NPU_EACH_LINE(y, x, call, p->output) {
        const npu_f32 *from = &NPU_AT(const npu_f32, call->in[0], p->input, y, x, 0);
        npu_f32 *to = &NPU_AT(npu_f32, call->out, p->output, y, x, 0);
        for (int32_t at = 0; at < p->output.channels; at += p->block) {
            for (int32_t i = 0, c = at; i < vectors; i++, c += NPU_LANES) {
                npu_reals scaled = (npu_reals)npu_load(from + c) * (npu_reals)npu_load(factors + c);
                NPU_OPAQUE(scaled);
                values[i] = npu_mix_lanes(scaled);
            }
            for (int32_t stride = 1; stride < vectors; stride *= 2) {
                for (int32_t i = stride; i < vectors; i = (i + 1) | stride) {
                    const npu_reals first = values[i - stride], second = values[i];
                    values[i - stride] = first + second;
                    values[i] = first - second;
                }
            }
            for (int32_t i = 0; i < vectors; i++)
                npu_store(to + at + i * NPU_LANES, (npu_ints)values[i]);
        }
    }
}
