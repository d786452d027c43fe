#include "kernels/map.h"
#include "vector/elementwise.h"

NPU_INLINE int npu_accepts_convert_real(const npu_map *p) {
    return npu_holds_reals(&p->input) && npu_can_write_reals(&p->output);
}

NPU_OUTLINED void npu_vector_convert_real(const npu_map *p, const npu_call *call) {
    const npu_operands operands = {{&p->input}, &p->output, &p->bounds, npu_write_reals};
    npu_step_through(call, &operands, NULL, NULL);
}
