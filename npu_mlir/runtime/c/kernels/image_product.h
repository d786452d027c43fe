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

/* What a position outside the frame stands for, and NULL for one inside. */
NPU_INLINE const npu_channels *npu_border_at(const npu_image_product *p, int32_t y, int32_t x) {
    const npu_tensor *frame = &p->product.input;
    const npu_camera_axis *rows = &p->camera.rows, *columns = &p->camera.columns;
    if (npu_is_in_frame(frame, y, x)) return NULL;
    const int is_padding = y < -rows->before || y >= frame->height + rows->after ||
                           x < -columns->before || x >= frame->width + columns->after;
    return is_padding ? &p->padding_pixel : &p->margin_pixel;
}

#ifdef NPU_CHECKS
static int check_npu_image_product(const site *s, const npu_image_product *p) {
    const npu_product *product = &p->product;
    const int64_t filter = times(taps_of(&product->window), p->depth);
    return has_product_tensors(s, product) && is_camera(s, &p->camera, &product->input) &&
           within(p->depth, 1, NPU_PIXEL) && within(filter, 1, MAX_FILTER) &&
           has_table(s, NPU_WEIGHTS, times(filter, product->output.channels), 1) &&
           can_finish_sums(s, product);
}
#endif

#endif
