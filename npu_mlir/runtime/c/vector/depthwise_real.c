#include "vector/finish.h"
#include "vector/stage.h"
#include "vector/strips.h"
#include "vector/tile.h"

NPU_OUTLINED void npu_sum_real_taps(const npu_chunk *chunk) {
    npu_sum_chunk(chunk, (npu_tiling){.word = NPU_ONE_REAL, .depthwise = 1});
}

NPU_SLIDERS(npu_slide_whole_reals, NPU_ONE_REAL, 3, NPU_BY_FLOAT)
NPU_SLIDERS(npu_slide_three_reals, NPU_ONE_REAL, 3, 0)
NPU_SLIDERS(npu_slide_five_reals, NPU_ONE_REAL, 5, NPU_HAS_MASKS ? 0 : (int)NPU_BY_FLOAT)

/* Without masks, only whole strips slide. */
NPU_STEP void npu_slide_reals(const npu_rails *band, npu_strip strip) {
    if (band->p->window.rows.size == 5)
        npu_slide_five_reals(band, strip);
    else if (NPU_HAS_MASKS && strip.count < 2 * NPU_LANES)
        npu_slide_three_reals(band, strip);
    else
        npu_slide_whole_reals(band, strip);
}

NPU_OUTLINED void npu_vector_depthwise_real(const npu_product *p, const npu_call *call) {
    const npu_phases phases = {npu_stage_rows, npu_sum_real_taps, npu_finish_real_chunk};
    npu_filter_channels(p, call, npu_slide_reals, phases);
}
