/* The inner loops for any layout of the weights, with a channel in each lane. They serve scalar
 * cores and RISC-V vectors, and stand in for the others' on a processor that lacks them.
 *
 * `x` points at the inputs of each pixel, and `sums` has NPU_CHANNELS places for each. */
#ifndef NPU_LANE_DOTS_H
#define NPU_LANE_DOTS_H

#include "mcu/traits.h"

/* Compilers would start all the loads of an unrolled loop first, and run out of registers. */
#if defined(NPU_RVV_LANES_H)
#define NPU_KEEP_ORDER(sum, count)                                                                 \
    NPU_EACH_SUM(i, sum, count, __asm__ volatile("" : "+vr"(sum)); (void)i)
#elif defined(__GNUC__) && (defined(__thumb__) || defined(__riscv))
#define NPU_KEEP_ORDER(sum, count) __asm__ volatile("" : : : "memory")
#else
#define NPU_KEEP_ORDER(sum, count)
#endif

/* Four sums by name, since a RISC-V vector cannot be an array's element. */
#define NPU_EACH_SUM(i, sum, count, statement)                                                     \
    NPU_WITH_SUM(i, sum, count, statement, 0)                                                      \
    NPU_WITH_SUM(i, sum, count, statement, 1)                                                      \
    NPU_WITH_SUM(i, sum, count, statement, 2) NPU_WITH_SUM(i, sum, count, statement, 3)
#define NPU_WITH_SUM(i, sum, count, statement, number)                                             \
    if (number < (count)) {                                                                        \
        const int32_t i = number;                                                                  \
        npu_ints sum = sum##number;                                                                \
        statement;                                                                                 \
        sum##number = sum;                                                                         \
    }
#define NPU_START_SUMS(sum)                                                                        \
    npu_ints sum##0 = npu_vsplat(0), sum##1 = sum##0, sum##2 = sum##0, sum##3 = sum##0

/* Inputs that the loops read as they lie need no staging. */
#define npu_stage(x, pixels, depth, room, traits) ((void)(room))

NPU_TEMPLATE const int8_t *npu_filter(const int8_t *weights, uint32_t channel, int32_t length,
                                      uint32_t channels, int32_t depth) {
    return weights + (int32_t)(channel - channel % channels) * length + channel % channels * depth;
}

NPU_TEMPLATE int32_t npu_weight_place(uint32_t k) {
    const uint32_t within = k % NPU_BLOCK_DEPTH;
    return (int32_t)(NPU_BLOCK_CHANNELS == 1 ? k : (k - within) * NPU_BLOCK_CHANNELS + within);
}

/* Takes `pixels` by `vectors` of channels at a time. */
NPU_TEMPLATE void npu_dot_tiles(const int8_t *const *x, const int8_t *weights, int32_t depth,
                                int32_t channels, npu_i32 *sums, int32_t size, int32_t pixels,
                                int32_t vectors) {
    for (int32_t c = 0; c < channels; c += vectors * NPU_LANES) {
        const int8_t *filters[4], *inputs[4];
        NPU_START_SUMS(sum);
        NPU_UNROLL(4)
        for (int32_t i = 0; i < 4; i++) {
            const int32_t channel = c + i % vectors * NPU_LANES;
            filters[i] = npu_filter(weights, channel, depth, NPU_BLOCK_CHANNELS, NPU_BLOCK_DEPTH);
            inputs[i] = x[i % pixels];
        }
        int32_t k = 0;
        do {
            NPU_UNROLL(4)
            for (int32_t j = 0; j < 4; j++) {
                NPU_EACH_SUM(i, sum, pixels * vectors,
                             sum = npu_vmla(sum,
                                            npu_vload(filters[i % vectors] + npu_weight_place(j), 1,
                                                      NPU_LANES),
                                            npu_int_at(inputs[i / vectors], size, j)))
                NPU_KEEP_ORDER(sum, pixels * vectors);
            }
            const int32_t step = npu_weight_place(k + 4) - npu_weight_place(k);
            NPU_UNROLL(4)
            for (int32_t i = 0; i < 4; i++) filters[i] += step, inputs[i] += 4 * size;
        } while ((k += 4) != depth);
        NPU_EACH_SUM(i, sum, pixels * vectors,
                     npu_vstore(sums + i / vectors * NPU_CHANNELS + c + i % vectors * NPU_LANES, 4,
                                sum, NPU_LANES))
    }
}

NPU_TEMPLATE void npu_dense_dots(const int8_t *const *x, int32_t pixels, const int8_t *weights,
                                 int32_t depth, int32_t channels, npu_i32 *sums, int32_t size) {
#ifdef NPU_THUMB_DOTS_H
    if (size == 1) {
        npu_thumb_dots(x, pixels, weights, depth, channels, sums);
        return;
    }
#endif
    const int32_t most = NPU_LANES == 1 ? npu_min(NPU_CHANNEL_UNIT, 4) : 1;
    const int32_t together = NPU_LANES == 1 ? 2 : 4;
    if (pixels == 1) npu_dot_tiles(x, weights, depth, channels, sums, size, 1, most);
    for (int32_t i = 0; pixels > 1 && i < NPU_PIXELS; i += together)
        npu_dot_tiles(x + i, weights, depth, channels, sums + i * NPU_CHANNELS, size, together,
                      4 / together);
}

NPU_TEMPLATE void npu_sparse_dots(const int8_t *const *x, int32_t pixels, const int8_t *weights,
                                  int32_t depth, int32_t channels, npu_i32 *sums, int32_t size) {
    const int32_t step = NPU_SPARSE_CHANNELS;
    const int32_t length = depth / NPU_SPARSE_DEPTH * NPU_SPARSE_BYTES;
    for (int32_t c = 0; c < channels; c += NPU_LANES) {
        const int8_t *unit = npu_filter(weights, c, length, step, 1);
        NPU_START_SUMS(sum);
        for (int32_t k = 0; k < depth; k += NPU_SPARSE_DEPTH, unit += step * NPU_SPARSE_BYTES)
            for (int32_t byte = 0; byte < 4; byte++) {
                const npu_ints fields = npu_vload(unit + step * byte, 1, NPU_LANES);
                NPU_UNROLL(4)
                for (int32_t j = 0; j < 4; j++) {
                    const int32_t place = 4 + NPU_SPARSE_PLACE(4 * byte + j);
                    const npu_ints value = npu_vload(unit + step * place, 1, NPU_LANES);
                    const npu_ints at =
                        npu_vadd(npu_vand(npu_vshr(fields, 2 * j), 3), k + 8 * byte + j / 2 * 4);
                    NPU_EACH_SUM(i, sum, pixels,
                                 sum = npu_vmla(sum, value, npu_vgather(x[i], size, at, NPU_LANES)))
                }
            }
        NPU_EACH_SUM(i, sum, pixels, npu_vstore(sums + i * NPU_CHANNELS + c, 4, sum, NPU_LANES))
    }
}

/* Makes `count` dense weights of 4-bit ones. A byte holds the same place of two blocks. */
NPU_TEMPLATE void npu_expand_codes(int8_t *to, const int8_t *codes, const int8_t *factors,
                                   uint32_t count, int has_factors) {
    enum {
        BLOCK = NPU_BLOCK_CHANNELS * NPU_BLOCK_DEPTH,
        SHARERS = NPU_FACTOR_DEPTH / (int)NPU_BLOCK_DEPTH
    };
    for (uint32_t block = 0; block < count / BLOCK; block += 2, codes += BLOCK, to += 2 * BLOCK) {
        const int8_t *const first = factors + block / SHARERS * NPU_BLOCK_CHANNELS;
        const int8_t *const second = first + (SHARERS == 1) * NPU_BLOCK_CHANNELS;
        NPU_UNROLL(4)
        for (int32_t i = 0; i < BLOCK; i += NPU_LANES) {
            const npu_ints both = npu_vload(codes + i, 1, NPU_LANES);
            npu_ints low = npu_vshr(npu_vshl(both, 28), 28), high = npu_vshr(both, 4);
            if (has_factors) {
                low = npu_vmul(low, npu_vload(first + i / NPU_BLOCK_DEPTH, 1, NPU_LANES));
                high = npu_vmul(high, npu_vload(second + i / NPU_BLOCK_DEPTH, 1, NPU_LANES));
            }
            npu_vstore(to + i, 1, low, NPU_LANES), npu_vstore(to + BLOCK + i, 1, high, NPU_LANES);
        }
    }
}

/* Depthwise sums over `count` taps, for NPU_TAP_CHANNELS channels from `channel` on. */
NPU_TEMPLATE void npu_tap_dots(const int8_t *const *taps, int32_t count, int32_t channel,
                               const npu_i16 *weights, npu_i32 *sums, int32_t size) {
    const int32_t vectors = NPU_LANES == 1 ? 4 : 1;
    for (int32_t c = 0; c < NPU_TAP_CHANNELS; c += vectors * NPU_LANES) {
        NPU_START_SUMS(sum);
        NPU_UNROLL(9)
        for (int32_t tap = 0; tap < count; tap++) {
            const int8_t *const x = taps[tap] + (channel + c) * size;
            const npu_i16 *const w = weights + tap * NPU_TAP_CHANNELS + c;
            NPU_EACH_SUM(i, sum, vectors,
                         sum = npu_vmla(sum, npu_vload(x + i * size, size, NPU_LANES),
                                        npu_vload(w + i, 2, NPU_LANES)))
            NPU_KEEP_ORDER(sum, vectors);
        }
        NPU_EACH_SUM(i, sum, vectors, npu_vstore(sums + c + i, 4, sum, NPU_LANES))
    }
}

#endif
