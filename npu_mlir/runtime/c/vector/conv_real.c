#include "vector/convolve.h"
#include "vector/finish.h"
#include "vector/matvec_real.h"
#include "vector/stage.h"
#include "vector/tile.h"

NPU_OUTLINED void npu_sum_real_filters(const npu_chunk *chunk) {
    npu_sum_chunk(chunk, (npu_tiling){.word = NPU_ONE_REAL});
}

NPU_OUTLINED void npu_vector_conv_real(const npu_product *p, const npu_call *call) {
    if (npu_is_matvec(call->in[NPU_WEIGHTS]))
        npu_run_real_matvec(p, call);
    else
        npu_convolve_filters(
            p, call, (npu_phases){npu_stage_rows, npu_sum_real_filters, npu_finish_real_chunk});
}
