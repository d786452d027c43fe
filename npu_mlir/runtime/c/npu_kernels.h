/* Every kernel with the type of its parameters. Files number them in this order: only append. */
#ifndef NPU_KERNELS_H
#define NPU_KERNELS_H

#define NPU_KERNELS(X)                                                                             \
    X(copy, npu_map)                                                                               \
    X(gather, npu_map)                                                                             \
    X(select, npu_choice)                                                                          \
    X(quantize, npu_map)                                                                           \
    X(dequantize, npu_map)                                                                         \
    X(requantize, npu_map)                                                                         \
    X(convert_real, npu_map)                                                                       \
    X(unary_real, npu_map)                                                                         \
    X(lookup, npu_map)                                                                             \
    X(interpolate, npu_map)                                                                        \
    X(conv_int, npu_product)                                                                       \
    X(conv_real, npu_product)                                                                      \
    X(depthwise_int, npu_product)                                                                  \
    X(depthwise_real, npu_product)                                                                 \
    X(matmul_int, npu_matmul)                                                                      \
    X(matmul_real, npu_matmul)                                                                     \
    X(binary_int, npu_binary)                                                                      \
    X(binary_real, npu_binary)                                                                     \
    X(reduce_int, npu_reduce)                                                                      \
    X(reduce_real, npu_reduce)                                                                     \
    X(softmax_int, npu_line)                                                                       \
    X(softmax_real, npu_line)                                                                      \
    X(normalize_int, npu_line)                                                                     \
    X(normalize_real, npu_line)                                                                    \
    X(resize_int, npu_resize)                                                                      \
    X(resize_real, npu_resize)                                                                     \
    X(sigmoid_int, npu_map)                                                                        \
    X(conv_half, npu_product)                                                                      \
    X(depthwise_half, npu_product)                                                                 \
    X(compressed_conv, npu_product)                                                                \
    X(compressed_depthwise, npu_product)                                                           \
    X(sparse_conv_int, npu_product)                                                                \
    X(sparse_conv_real, npu_product)                                                               \
    X(sparse_conv_half, npu_product)                                                               \
    X(aipp, npu_image)                                                                             \
    X(aipp_conv, npu_image_product)                                                                \
    X(running_int, npu_reduce)                                                                     \
    X(running_real, npu_reduce)                                                                    \
    X(convert_i64, npu_map)                                                                        \
    X(unary_i64, npu_map)                                                                          \
    X(binary_i64, npu_binary)                                                                      \
    X(reduce_i64, npu_reduce)

#endif
