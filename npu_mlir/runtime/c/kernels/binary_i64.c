#include "kernels/binary.h"
#include "kernels/i64.h"

/* Toward zero. A divisor of zero gives zero, and one of -1 could trap. */
NPU_INLINE int64_t npu_div_i64(int64_t x, int64_t y) {
    return y == 0 || y == -1 ? npu_times(x, y) : x / y;
}

NPU_INLINE int64_t npu_floor_mod_i64(int64_t x, int64_t y) {
    const int64_t rest = y == 0 || y == -1 ? 0 : x % y;
    return rest && (rest < 0) != (y < 0) ? rest + y : rest;
}

NPU_INLINE int64_t npu_floor_div_i64(int64_t x, int64_t y) {
    return npu_div_i64(x, y) - ((x < 0) != (y < 0) && npu_floor_mod_i64(x, y));
}

NPU_INLINE int64_t npu_pow_i64(int64_t x, int64_t y) {
    if (y < 0) return x == 1 || x == -1 ? (y & 1 ? x : 1) : 0;
    int64_t power = 1;
    for (; y; y >>= 1, x = npu_times(x, x))
        if (y & 1) power = npu_times(power, x);
    return power;
}

NPU_KERNEL void npu_binary_i64(const npu_binary *p, const npu_call *call) {
    for (npu_run run = npu_runs(call); npu_next_run(&run, call, &p->output);) {
        const int32_t count = run.count;
        int64_t a[NPU_RUN], b[NPU_RUN], *const results = a;
        npu_load_i64(a, &p->lhs, call->in[0], run);
        npu_load_i64(b, &p->rhs, call->in[1], run);
        switch (p->function) {
            NPU_COMBINE(NPU_ADD, int64_t, npu_plus(x, y))
            NPU_COMBINE(NPU_SUB, int64_t, npu_minus(x, y))
            NPU_COMBINE(NPU_MUL, int64_t, npu_times(x, y))
            NPU_COMBINE(NPU_DIV, int64_t, npu_div_i64(x, y))
            NPU_COMBINE(NPU_MAX, int64_t, x > y ? x : y)
            NPU_COMBINE(NPU_MIN, int64_t, x < y ? x : y)
            NPU_COMBINE(NPU_SQUARED_DIFFERENCE, int64_t, npu_pow_i64(npu_minus(x, y), 2))
            NPU_COMBINE(NPU_PRELU, int64_t, x < 0 ? npu_times(x, y) : x)
            NPU_COMBINE(NPU_POW, int64_t, npu_pow_i64(x, y))
            NPU_COMBINE(NPU_FLOOR_DIV, int64_t, npu_floor_div_i64(x, y))
            NPU_COMBINE(NPU_FLOOR_MOD, int64_t, npu_floor_mod_i64(x, y))
            NPU_COMBINE(NPU_LOGICAL_AND, int64_t, x &&y)
            NPU_COMBINE(NPU_LOGICAL_OR, int64_t, x || y)
            NPU_COMPARISONS(int64_t)
        }
        npu_store_i64(call->out, &p->output, results, run);
    }
}
