#include "vector/convolve.h"
#include "vector/finish.h"
#include "vector/tile.h"
#include "vector/weave.h"

NPU_OUTLINED void npu_sum_int_taps(const npu_chunk *chunk) {
    if (NPU_HAS_BYTE_DOT && chunk->band->packed->word == NPU_FOUR_BYTES)
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_FOUR_BYTES, .depthwise = 1});
    else
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_TWO_SHORTS, .depthwise = 1});
}

NPU_OUTLINED void npu_vector_depthwise_int(const npu_product *p, const npu_call *call) {
    npu_convolve(p, call, (npu_phases){npu_weave_rows, npu_sum_int_taps, npu_finish_int_chunk});
}
