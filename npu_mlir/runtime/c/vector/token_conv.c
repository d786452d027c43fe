/* The sums of conv_int.c, with the ending of tokens. */
#include "vector/conv_int.c"
#include "vector/token_ending.h"

NPU_OUTLINED void npu_finish_token_chunk(const npu_chunk *chunk) {
    const npu_band *band = chunk->band;
    const int32_t first = band->rows.begin;
    const npu_token_sums sums = {chunk->sums,
                                 (const npu_stored *)chunk->data + NPU_SCALE * chunk->vectors,
                                 {first + chunk->pixels.begin, first + chunk->pixels.end},
                                 chunk->block->channel,
                                 chunk->count,
                                 chunk->vectors};
    npu_end_tokens(band->p, band->call, &sums);
}

NPU_OUTLINED void npu_end_token_block(const npu_product *p, const npu_call *call, npu_ints *sums,
                                      const npu_stored *constants, int32_t vectors, npu_run run) {
    const npu_token_sums token = {
        sums,   constants + NPU_SUM_FACTORS * vectors, {run.y, run.y + 1}, run.channel, run.count,
        vectors};
    npu_end_tokens(p, call, &token);
}

NPU_OUTLINED void npu_vector_token_conv(const npu_token_product *given, const npu_call *call) {
    const npu_product p = npu_product_of_steps(given);
    if (npu_is_matvec(call->in[NPU_WEIGHTS]))
        npu_run_matvec(&p, call, npu_end_token_block);
    else
        npu_convolve_filters(
            &p, call, (npu_phases){npu_stage_rows, npu_sum_int_filters, npu_finish_token_chunk});
}
