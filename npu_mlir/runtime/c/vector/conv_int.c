#ifndef NPU_VECTOR_CONV_INT_C
#define NPU_VECTOR_CONV_INT_C

#include "vector/convolve.h"
#include "vector/finish.h"
#include "vector/matvec.h"
#include "vector/pairs.h"
#include "vector/stage.h"
#include "vector/tile.h"

NPU_OUTLINED void npu_sum_int_filters(const npu_chunk *chunk) {
    if (chunk->band->packed->narrow)
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_TWO_SHORTS, .narrow = 1});
#if NPU_HAS_BYTE_PAIRS
    else if (chunk->band->packed->word == NPU_FOUR_BYTES)
        npu_sum_paired_chunk(chunk);
#else
    else if (chunk->band->packed->word == NPU_FOUR_BYTES)
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_FOUR_BYTES});
#endif
    else
        npu_sum_chunk(chunk, (npu_tiling){.word = NPU_TWO_SHORTS});
}

NPU_OUTLINED void npu_convolve_ints(const npu_product *p, const npu_call *call) {
    npu_convolve_filters(p, call,
                         (npu_phases){npu_stage_rows, npu_sum_int_filters, npu_finish_int_chunk});
}

NPU_OUTLINED void npu_vector_conv_int(const npu_product *p, const npu_call *call) {
    if (npu_is_matvec(call->in[NPU_WEIGHTS]))
        npu_run_matvec(p, call, npu_end_block);
    else
        npu_with_floors(npu_convolve_ints, p, call);
}

#endif
