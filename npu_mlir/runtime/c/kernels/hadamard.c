/* Multiplies each line by a table of factors, and takes the Hadamard transform of each block. */
#include "kernels/rotation.h"

NPU_KERNEL void npu_hadamard(const npu_rotation *p, const npu_call *call) {
    const npu_f32 *factors = (const npu_f32 *)call->in[1];
    float values[NPU_LARGEST_BLOCK];
    NPU_EACH_LINE(y, x, call, p->output) {
        for (int32_t at = 0; at < p->output.channels; at += p->block) {
            for (int32_t i = 0; i < p->block; i++)
                values[i] =
                    NPU_AT(const npu_f32, call->in[0], p->input, y, x, at + i) * factors[at + i];
            npu_mix_blocks(values, p->block, p->block);
            for (int32_t i = 0; i < p->block; i++)
                NPU_AT(npu_f32, call->out, p->output, y, x, at + i) = values[i];
        }
    }
}
