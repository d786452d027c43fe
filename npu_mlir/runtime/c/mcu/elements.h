/* The walk of the elementwise kernels along contiguous channels, a vector at a time. Each
 * gives the bytes of its namesake in kernels/, which explains its parameters. */
#ifndef NPU_MCU_ELEMENTS_H
#define NPU_MCU_ELEMENTS_H

#include "mcu/bounds.h"

/* The channels of one pixel of an operand. */
typedef struct {
    const int8_t *start;
    int32_t size, stride, zero;
} npu_elements;

NPU_TEMPLATE npu_elements npu_elements_of(const void *data, const npu_tensor *t, int32_t size,
                                          int32_t y, int32_t x) {
    const npu_elements found = {npu_pixel(data, t, size, y, x), size, t->channel_stride,
                                t->zero_point};
    return found;
}

/* Without their zero point. A broadcast value fills the lanes. */
NPU_TEMPLATE npu_ints npu_steps_at(npu_elements from, int32_t c, int32_t n) {
    const npu_ints x = from.stride ? npu_vload(from.start + c * from.size, from.size, n)
                                   : npu_vsplat(npu_int_at(from.start, from.size, 0));
    return npu_vsub(x, npu_vsplat(from.zero));
}

#define NPU_EACH_PIXEL(y, x, call, output)                                                         \
    for (int32_t y = (call)->rows.begin; y < (call)->rows.end; y++)                                \
        for (int32_t x = 0; x < (output).width; x++)

/* Stores an expression of `n` channels from `c` on, for all those of pixel (y, x). */
#define NPU_STORE_PIXEL(c, n, call, output, y, x, traits, expression)                              \
    do {                                                                                           \
        const int32_t size = npu_size(traits, NPU_WIDE_OUTPUT), count = (output).channels;         \
        int8_t *const out = (int8_t *)(call)->out + size * npu_index(&(output), y, x, 0);          \
        NPU_EACH_VECTOR(c, n, NPU_LANES, count, npu_vstore(out + c * size, size, expression, n));  \
    } while (0)

/* A kernel's body, which stores an expression of the `n` `steps` of its only input. */
#define NPU_MAP(p, call, traits, steps, n, expression)                                             \
    do {                                                                                           \
        NPU_EACH_PIXEL(y, x, call, (p)->output) {                                                  \
            const npu_elements in = npu_elements_of((call)->in[0], &(p)->input,                    \
                                                    npu_size(traits, NPU_WIDE_INPUT), y, x);       \
            npu_ints steps;                                                                        \
            NPU_STORE_PIXEL(c, n, call, (p)->output, y, x, traits,                                 \
                            (steps = npu_steps_at(in, c, n), expression));                         \
        }                                                                                          \
    } while (0)

#endif
