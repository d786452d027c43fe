#include "vector/convolve.h"
#include "vector/finish.h"
#include "vector/stage.h"
#include "vector/tile.h"

NPU_OUTLINED void npu_sum_real_taps(const npu_chunk *chunk) {
    npu_sum_chunk(chunk, (npu_tiling){.word = NPU_ONE_REAL, .depthwise = 1});
}

NPU_OUTLINED void npu_vector_depthwise_real(const npu_product *p, const npu_call *call) {
    npu_convolve(p, call, (npu_phases){npu_stage_rows, npu_sum_real_taps, npu_finish_real_chunk});
}
