/* The epilogue of a layer with a float result: its residual, its bounds and the store. */
#ifndef NPU_FINISH_REAL_H
#define NPU_FINISH_REAL_H

#include "mcu/reals.h"
#include "mcu/tile.h"

/* Of `count` channels from `channel` on, for the pixels of a tile. */
NPU_TEMPLATE void npu_finish_real_tile(const npu_product *p, const npu_call *call, npu_position at,
                                       int32_t pixels, const npu_f32 *sums, int32_t channel,
                                       int32_t count, int32_t traits) {
    const npu_tensor *const other = &p->residual.tensor;
    const npu_bounds bounds = p->bounds;
    npu_f32 *out = (npu_f32 *)call->out + npu_index(&p->output, at.y, at.x, 0) + channel;
    ptrdiff_t place = npu_index(other, at.y, at.x, 0) + channel;
    for (int32_t i = 0; i < pixels; i++) {
        NPU_EACH_VECTOR(c, n, NPU_REAL_LANES, count, {
            npu_reals x = npu_fload(sums + c, NPU_REAL_LANES);
            if (traits & NPU_ADDS_RESIDUAL)
                x = npu_fadd(x, npu_fload((const npu_f32 *)call->in[NPU_RESIDUAL] + place + c, n));
            npu_fstore(out + c, npu_fbound(x, &bounds, traits), n);
        });
        sums += NPU_CHANNELS, out += npu_tile_stride(&p->output), place += npu_tile_stride(other);
    }
}

#endif
