#include "vector/matmul.h"

NPU_INLINE int npu_accepts_matmul_real(const npu_matmul *p) {
    return npu_holds_reals(&p->lhs) && npu_holds_reals(&p->rhs) && npu_holds_reals(&p->output);
}

NPU_OUTLINED void npu_multiply_real_part(const npu_matmul *p, const npu_call *call,
                                         npu_matmul_part part) {
    npu_matmul_row sums[NPU_MATMUL_BAND], rhs[NPU_MATMUL_SLICE];
    npu_ints lhs[NPU_MATMUL_BAND * NPU_MATMUL_SLICE / NPU_LANES];
    npu_clear_sums(sums, part.rows);
    while (npu_next_slice(&part, p))
        npu_multiply_tiles(sums, npu_read_lhs(lhs, p, call, part), npu_read_rhs(rhs, p, call, part),
                           part.rows, part.depth, 1);
    npu_write_part(p, call, part, sums, npu_write_reals);
}

NPU_OUTLINED void npu_vector_matmul_real(const npu_matmul *p, const npu_call *call) {
    npu_multiply_by(p, call, npu_multiply_real_part);
}
