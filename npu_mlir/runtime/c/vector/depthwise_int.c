#include "vector/finish.h"
#include "vector/strips.h"
#include "vector/tile.h"
#include "vector/weave.h"

NPU_OUTLINED void npu_sum_int_taps(const npu_chunk *chunk) {
    if (NPU_HAS_BYTE_DOT && chunk->band->packed->word == NPU_FOUR_BYTES)
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_FOUR_BYTES, .depthwise = 1});
    else
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_TWO_SHORTS, .depthwise = 1});
}

#if NPU_SLIDES_BYTES
NPU_SLIDERS(npu_slide_bytes_up, NPU_FOUR_BYTES, 3, NPU_QUICK_UP)
NPU_SLIDERS(npu_slide_bytes_away, NPU_FOUR_BYTES, 3, NPU_QUICK_AWAY)
#endif
NPU_SLIDERS(npu_slide_shorts_up, NPU_TWO_SHORTS, 3, NPU_QUICK_UP)
NPU_SLIDERS(npu_slide_three_shorts, NPU_TWO_SHORTS, 3, 0)
NPU_SLIDERS(npu_slide_five_shorts, NPU_TWO_SHORTS, 5, 0)

NPU_STEP void npu_slide_ints(const npu_rails *band, npu_strip strip) {
    const int up = strip.block->rescale == NPU_QUICK_UP;
#if NPU_SLIDES_BYTES
    if (strip.block->slides == NPU_FOUR_BYTES) {
        up ? npu_slide_bytes_up(band, strip) : npu_slide_bytes_away(band, strip);
        return;
    }
#endif
    if (band->p->window.rows.size == 5)
        npu_slide_five_shorts(band, strip);
    else if (up && strip.count == 2 * NPU_LANES && band->ends_in_bytes)
        npu_slide_shorts_up(band, strip);
    else
        npu_slide_three_shorts(band, strip);
}

NPU_OUTLINED void npu_filter_ints(const npu_product *p, const npu_call *call) {
    const npu_phases phases = {npu_weave_rows, npu_sum_int_taps, npu_finish_int_chunk};
    npu_filter_channels(p, call, npu_slide_ints, phases);
}

NPU_OUTLINED void npu_vector_depthwise_int(const npu_product *p, const npu_call *call) {
    npu_with_floors(npu_filter_ints, p, call);
}
