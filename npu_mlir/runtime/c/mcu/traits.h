/* A microcontroller kernel is a template. Emitted C makes a copy of it for each set of traits, or
 * for each layer, and the C compiler drops whatever that copy never does. */
#ifndef NPU_TRAITS_H
#define NPU_TRAITS_H

#include "npu_access.h"
#include "npu_fixed.h"

/* The compiler reads this list too. */
enum {
    NPU_WIDE_INPUT = 1 << 0,      /* int16 */
    NPU_WIDE_OTHER = 1 << 1,      /* the second operand, or the residual, is int16 */
    NPU_WIDE_OUTPUT = 1 << 2,     /* int16 */
    NPU_REAL_OUTPUT = 1 << 3,     /* float32 */
    NPU_FULL_RANGE = 1 << 4,      /* the bounds are those of the output's type */
    NPU_RECTIFIED = 1 << 5,       /* every negative result ends at the lower bound */
    NPU_ADDS_RESIDUAL = 1 << 6,   /* in the epilogue */
    NPU_REAL_FACTORS = 1 << 7,    /* the multipliers are floats */
    NPU_STEEP = 1 << 8,           /* a channel's factor may be a quarter or more */
    NPU_LONG_SUMS = 1 << 9,       /* they may need 64 bits, or a factor is unusual */
    NPU_IN_PLACE = 1 << 10,       /* each patch is a pixel of the input as it lies */
    NPU_OFFSET_WEIGHTS = 1 << 11, /* they have a zero point */
    NPU_SPARSE = 1 << 12,         /* the weights are 2:4 */
    NPU_INT4 = 1 << 13,           /* the weights have four bits */
    NPU_BLOCK_FACTORS = 1 << 14   /* and a factor for each NPU_FACTOR_DEPTH of them */
};

/* A tile has this many pixels, or else one, and up to this many channels. */
enum { NPU_PIXELS = 4, NPU_CHANNELS = 32 };
/* Sums are taken over so many inputs at a time. Even of int16 values, they then fit 32 bits. */
enum { NPU_SEGMENT = 256 };
/* Of 32 weights that are 2:4, a filter keeps 16 positions of two bits, and then 16 values. */
enum { NPU_SPARSE_DEPTH = 32, NPU_SPARSE_BYTES = 20 };
enum { NPU_FACTOR_DEPTH = 16 }; /* the 4-bit weights that share a factor */

#ifndef NPU_SPECIALIZE
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define NPU_SPECIALIZE 1
#else
#define NPU_SPECIALIZE 0
#endif
#endif

/* An inner loop is outlined, so that it has all the registers and the layers share its code. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define NPU_TEMPLATE NPU_INLINE __attribute__((always_inline))
#define NPU_OUTLINED static __attribute__((noinline, unused)) NPU_IEEE
#define NPU_LAYER NPU_OUTLINED __attribute__((flatten))
#else
#define NPU_TEMPLATE NPU_INLINE
#define NPU_OUTLINED NPU_INLINE
#define NPU_LAYER NPU_INLINE
#endif

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define NPU_PRAGMA(text) _Pragma(#text)
#else
#define NPU_PRAGMA(text)
#endif
#define NPU_UNROLL(times) NPU_PRAGMA(GCC unroll times)
#if NPU_SPECIALIZE
#define NPU_UNROLL_WINDOW NPU_UNROLL(3)
#else
#define NPU_UNROLL_WINDOW
#endif

/* Runs a statement on each `n` of `count` elements from `at` on. `n` is `lanes`, or the rest. */
#define NPU_EACH_VECTOR(at, n, lanes, count, statement)                                            \
    do {                                                                                           \
        int32_t at = 0, n = (lanes);                                                               \
        for (; at + (lanes) <= (count); at += (lanes)) statement;                                  \
        if ((lanes) > 1 && (n = (count) & ((lanes) - 1)) != 0) statement;                          \
    } while (0)

/* The bytes of an int8 or int16 element of the operand that the trait `wide` describes. */
NPU_TEMPLATE int32_t npu_size(int32_t traits, int32_t wide) {
    return traits & wide ? 2 : 1;
}

NPU_TEMPLATE int32_t npu_round_up(int32_t count, int32_t unit) {
    return (count + unit - 1) & -unit;
}

NPU_TEMPLATE int32_t npu_int_at(const void *data, int32_t size, ptrdiff_t index) {
    return size == 1   ? ((const int8_t *)data)[index]
           : size == 2 ? ((const npu_i16 *)data)[index]
                       : ((const npu_i32 *)data)[index];
}

NPU_TEMPLATE const int8_t *npu_pixel(const void *data, const npu_tensor *t, int32_t size, int32_t y,
                                     int32_t x) {
    return (const int8_t *)data + size * npu_index(t, y, x, 0);
}

#endif
