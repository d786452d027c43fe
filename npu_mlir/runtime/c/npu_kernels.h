/* Every kernel. The compiler reads this file too, and the structs that it names.
 *
 * A row has a kernel's name, the type of its parameters, and what a part of its output reads:
 *   elements  the same part of each input tensor
 *   lines     the same pixels, with all their channels
 *   windows   what a rule in dialects/cmd/kernels.py says, or without one, everything
 * Files number the kernels in this order: only append. */
#ifndef NPU_KERNELS_H
#define NPU_KERNELS_H

#define NPU_KERNELS(X)                                                                             \
    X(copy, npu_map, elements)                                                                     \
    X(gather, npu_map, windows)                                                                    \
    X(select, npu_choice, elements)                                                                \
    X(quantize, npu_map, elements)                                                                 \
    X(dequantize, npu_map, elements)                                                               \
    X(requantize, npu_map, elements)                                                               \
    X(convert_real, npu_map, elements)                                                             \
    X(unary_real, npu_map, elements)                                                               \
    X(lookup, npu_map, elements)                                                                   \
    X(interpolate, npu_map, elements)                                                              \
    X(conv_int, npu_product, windows)                                                              \
    X(conv_real, npu_product, windows)                                                             \
    X(depthwise_int, npu_product, windows)                                                         \
    X(depthwise_real, npu_product, windows)                                                        \
    X(matmul_int, npu_matmul, windows)                                                             \
    X(matmul_real, npu_matmul, windows)                                                            \
    X(binary_int, npu_binary, elements)                                                            \
    X(binary_real, npu_binary, elements)                                                           \
    X(reduce_int, npu_reduce, windows)                                                             \
    X(reduce_real, npu_reduce, windows)                                                            \
    X(softmax_int, npu_line, lines)                                                                \
    X(softmax_real, npu_line, lines)                                                               \
    X(normalize_int, npu_line, lines)                                                              \
    X(normalize_real, npu_line, lines)                                                             \
    X(resize_int, npu_resize, windows)                                                             \
    X(resize_real, npu_resize, windows)                                                            \
    X(sigmoid_int, npu_map, elements)                                                              \
    X(conv_half, npu_product, windows)                                                             \
    X(depthwise_half, npu_product, windows)                                                        \
    X(compressed_conv, npu_product, windows)                                                       \
    X(compressed_depthwise, npu_product, windows)                                                  \
    X(sparse_conv_int, npu_product, windows)                                                       \
    X(sparse_conv_real, npu_product, windows)                                                      \
    X(sparse_conv_half, npu_product, windows)                                                      \
    X(aipp, npu_image, windows)                                                                    \
    X(aipp_conv, npu_image_product, windows)                                                       \
    X(running_int, npu_reduce, windows)                                                            \
    X(running_real, npu_reduce, windows)                                                           \
    X(convert_i64, npu_map, elements)                                                              \
    X(unary_i64, npu_map, elements)                                                                \
    X(binary_i64, npu_binary, elements)                                                            \
    X(reduce_i64, npu_reduce, windows)                                                             \
    X(top_k, npu_ranking, windows)                                                                 \
    X(scatter, npu_update, windows)                                                                \
    X(scatter_real, npu_update, windows)                                                           \
    X(scatter_i64, npu_update, windows)                                                            \
    X(suppress, npu_suppression, windows)                                                          \
    X(roi_align, npu_regions, windows)                                                             \
    X(rfft, npu_spectrum, windows)                                                                 \
    X(mfcc, npu_cepstrum, windows)                                                                 \
    X(fixed_fft, npu_fixed_spectrum, windows)                                                      \
    X(int4_conv, npu_product, windows)                                                             \
    X(hadamard, npu_rotation, lines)                                                               \
    X(attention, npu_heads, windows)                                                               \
    X(tokenwise, npu_token_line, lines)                                                            \
    X(token_conv, npu_token_product, windows)

#endif

/* The portable kernels themselves, for a translation unit that asks for them. */
#if defined(NPU_PORTABLE) && !defined(NPU_PORTABLE_INCLUDED)
#define NPU_PORTABLE_INCLUDED
#include "kernels/aipp.c"
#include "kernels/aipp_conv.c"
#include "kernels/attention.c"
#include "kernels/binary_i64.c"
#include "kernels/binary_int.c"
#include "kernels/binary_real.c"
#include "kernels/compressed_conv.c"
#include "kernels/compressed_depthwise.c"
#include "kernels/conv_half.c"
#include "kernels/conv_int.c"
#include "kernels/conv_real.c"
#include "kernels/convert_i64.c"
#include "kernels/convert_real.c"
#include "kernels/copy.c"
#include "kernels/depthwise_half.c"
#include "kernels/depthwise_int.c"
#include "kernels/depthwise_real.c"
#include "kernels/dequantize.c"
#include "kernels/fixed_fft.c"
#include "kernels/gather.c"
#include "kernels/hadamard.c"
#include "kernels/int4_conv.c"
#include "kernels/interpolate.c"
#include "kernels/lookup.c"
#include "kernels/matmul_int.c"
#include "kernels/matmul_real.c"
#include "kernels/mfcc.c"
#include "kernels/normalize_int.c"
#include "kernels/normalize_real.c"
#include "kernels/quantize.c"
#include "kernels/reduce_i64.c"
#include "kernels/reduce_int.c"
#include "kernels/reduce_real.c"
#include "kernels/requantize.c"
#include "kernels/resize_int.c"
#include "kernels/resize_real.c"
#include "kernels/rfft.c"
#include "kernels/roi_align.c"
#include "kernels/running_int.c"
#include "kernels/running_real.c"
#include "kernels/scatter.c"
#include "kernels/scatter_i64.c"
#include "kernels/scatter_real.c"
#include "kernels/select.c"
#include "kernels/sigmoid_int.c"
#include "kernels/softmax_int.c"
#include "kernels/softmax_real.c"
#include "kernels/sparse_conv_half.c"
#include "kernels/sparse_conv_int.c"
#include "kernels/sparse_conv_real.c"
#include "kernels/suppress.c"
#include "kernels/token_conv.c"
#include "kernels/tokenwise.c"
#include "kernels/top_k.c"
#include "kernels/unary_i64.c"
#include "kernels/unary_real.c"
#endif
