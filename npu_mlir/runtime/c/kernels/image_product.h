/* The parameters of `aipp_conv`. */
#ifndef NPU_IMAGE_PRODUCT_H
#define NPU_IMAGE_PRODUCT_H

#include "kernels/camera.h"
#include "kernels/product.h"

/* The input of `product` is the frame, and its padding includes the margins. The two pixels are
 * in 256ths. */
typedef struct {
    npu_camera camera;
    int32_t depth;
    npu_channels margin_pixel, padding_pixel;
    npu_product product; /* last, since it may grow */
} npu_image_product;

#endif
