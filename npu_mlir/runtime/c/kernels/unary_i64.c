#include "kernels/i64.h"
#include "kernels/unary.h"

NPU_INLINE int64_t npu_bit_length(uint64_t x) {
    int64_t length = 0;
    for (; x; x >>= 1) length++;
    return length;
}

NPU_INLINE int64_t npu_unsigned_root(uint64_t x) {
    uint64_t root = 0;
    for (uint64_t bit = (uint64_t)1 << 31; bit; bit >>= 1)
        if ((root | bit) * (root | bit) <= x) root |= bit;
    return (int64_t)root;
}

NPU_INLINE int64_t npu_apply_i64(int32_t function, int64_t x) {
    switch (function) {
    case NPU_ABS: return x < 0 ? npu_minus(0, x) : x;
    case NPU_NEG: return npu_minus(0, x);
    case NPU_SIGN: return (x > 0) - (x < 0);
    case NPU_SQUARE: return npu_times(x, x);
    case NPU_BIT_LENGTH: return npu_bit_length((uint64_t)x);
    case NPU_WHOLE_ROOT: return npu_unsigned_root((uint64_t)x);
    default: return !x;
    }
}

NPU_KERNEL void npu_unary_i64(const npu_map *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        int64_t values[NPU_RUN];
        npu_load_i64(values, &p->input, call->in[0], run);
        for (int32_t i = 0; i < run.count; i++) values[i] = npu_apply_i64(p->function, values[i]);
        npu_store_i64(call->out, &p->output, values, run);
    }
}
