#include "vector/convolve.h"
#include "vector/finish.h"
#include "vector/slide.h"
#include "vector/tile.h"
#include "vector/weave.h"

NPU_OUTLINED void npu_sum_int_taps(const npu_chunk *chunk) {
    if (NPU_HAS_BYTE_DOT && chunk->band->packed->word == NPU_FOUR_BYTES)
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_FOUR_BYTES, .depthwise = 1});
    else
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_TWO_SHORTS, .depthwise = 1});
}

NPU_OUTLINED void npu_slide_ints(const npu_product *p, const npu_call *call, npu_strip strip) {
#if NPU_SLIDES_BYTES
    if (strip.block->slides == NPU_FOUR_BYTES && strip.block->rescale == NPU_QUICK_UP)
        npu_slide_strided(p, call, strip, (npu_sliding){NPU_FOUR_BYTES, 3, 0, NPU_QUICK_UP});
    else if (strip.block->slides == NPU_FOUR_BYTES)
        npu_slide_strided(p, call, strip, (npu_sliding){NPU_FOUR_BYTES, 3, 0, NPU_QUICK_AWAY});
    if (strip.block->slides == NPU_FOUR_BYTES) return;
#endif
    if (p->window.rows.size == 5)
        npu_slide_strided(p, call, strip, (npu_sliding){NPU_TWO_SHORTS, 5, 0, 0});
    else if (strip.block->rescale == NPU_QUICK_UP && strip.count == 2 * NPU_LANES &&
             npu_ends_in_bytes(p, call))
        npu_slide_strided(p, call, strip, (npu_sliding){NPU_TWO_SHORTS, 3, 0, NPU_QUICK_UP});
    else
        npu_slide_strided(p, call, strip, (npu_sliding){NPU_TWO_SHORTS, 3, 0, 0});
}

NPU_OUTLINED void npu_filter_ints(const npu_product *p, const npu_call *call) {
    const npu_phases phases = {npu_weave_rows, npu_sum_int_taps, npu_finish_int_chunk};
    npu_filter_channels(p, call, npu_slide_ints, phases);
}

NPU_OUTLINED void npu_vector_depthwise_int(const npu_product *p, const npu_call *call) {
    npu_with_floors(npu_filter_ints, p, call);
}
