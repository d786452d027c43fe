/* A dense layer on rounded tokens, as tokenwise gives them. */
#ifndef NPU_TOKEN_PRODUCT_H
#define NPU_TOKEN_PRODUCT_H

#include "kernels/product.h"
#include "kernels/tokens.h"

enum { NPU_DENSE_STORAGE, NPU_INT4_STORAGE, NPU_SPARSE_STORAGE };
enum { NPU_TOKEN_OFFSETS = NPU_WEIGHT_TABLE + 1 };

/* Each sum is multiplied by its channel's float and its token's peak, and gains its channel's
 * offset and any residual. For a quantized output, all these count its steps. */
typedef struct {
    npu_product product;
    int32_t storage;
} npu_token_product;

/* The product that reads the tokens without their peaks. */
NPU_INLINE npu_product npu_product_of_steps(const npu_token_product *p) {
    npu_product product = p->product;
    product.input.channels -= NPU_PEAK_BYTES;
    return product;
}

#ifdef NPU_CHECKS
static int check_npu_token_product(const site *s, const npu_token_product *given) {
    if (!within(given->product.input.channels, NPU_PEAK_BYTES + 1,
                NPU_LONGEST_TOKEN + NPU_PEAK_BYTES))
        return 0;
    const npu_product steps = npu_product_of_steps(given), *p = &steps;
    const npu_window_axis rows = p->window.rows, columns = p->window.columns;
    const int32_t outputs = p->output.channels, type = p->output.type;
    if (!has_product_tensors(s, &given->product) || p->input.type != NPU_I8) return 0;
    if (taps_of(&p->window) != 1 || rows.stride != 1 || rows.padding || columns.padding) return 0;
    if (p->input.height != p->output.height || p->input.width != 1 || p->output.width != 1)
        return 0;
    if (p->groups != 1 || p->rounding != NPU_ROUND_FLOAT || p->weight_zero_point) return 0;
    if (type != NPU_F32 && type != NPU_I8 && type != NPU_I16) return 0;
    if (is_given(s, NPU_RESIDUAL) && (type != NPU_F32 || p->residual.tensor.type != NPU_F32))
        return 0;
    if (outputs > MAX_FILTER || !can_finish_sums(s, p)) return 0;
    if (!has_table(s, NPU_TOKEN_OFFSETS, outputs, 4)) return 0;
    switch (given->storage) {
    case NPU_DENSE_STORAGE: return has_dense_weights(s, times(p->input.channels, outputs), 1);
    case NPU_INT4_STORAGE: return has_int4_weights(s, p);
    case NPU_SPARSE_STORAGE: return has_sparse_weights(s, p, 1);
    default: return 0;
    }
}
#endif

#endif
