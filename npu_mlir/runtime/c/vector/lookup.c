/* A table of 256 bytes as 16 shuffles, of which one answers and the others give zero. */
#include "kernels/map.h"
#include "vector/lanes.h"

NPU_INLINE int npu_accepts_lookup(const npu_map *p) {
    return p->input.type == NPU_I8 && p->input.zero_point == -128 &&
           npu_type_size(p->output.type) == 1 && p->output.type != NPU_BOOL &&
           p->input.channel_stride == 1 && p->output.channel_stride == 1;
}

NPU_VECTOR npu_ints npu_look_up(const uint8_t *table, npu_ints x) {
    npu_ints found = {0};
    NPU_UNROLLED(part, 16) {
        const npu_ints within = x ^ (int32_t)((16u * part ^ 0x80) * 0x01010101);
        found |= npu_pick_bytes(table + 16 * part,
                                npu_add_bytes_saturating(within, npu_splat(0x70707070)));
    }
    return found;
}

NPU_OUTLINED void npu_vector_lookup(const npu_map *p, const npu_call *call) {
    for (int32_t y = call->rows.begin; y < call->rows.end; y++)
        for (int32_t x = 0; x < p->output.width; x++) {
            const uint8_t *from = (const uint8_t *)call->in[0] + npu_index(&p->input, y, x, 0);
            uint8_t *to = (uint8_t *)call->out + npu_index(&p->output, y, x, 0);
            for (int32_t c = call->channels.begin; c < call->channels.end; c += NPU_VECTOR_BYTES) {
                const int32_t count = npu_min(call->channels.end - c, NPU_VECTOR_BYTES);
                npu_store_bytes(
                    to + c,
                    npu_look_up((const uint8_t *)call->in[1], npu_load_bytes(from + c, count)),
                    count);
            }
        }
}
