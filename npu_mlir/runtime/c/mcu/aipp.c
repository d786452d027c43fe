/* A camera's image as integers, with no float. For each channel, a table has the result of every
 * level of a pixel, and then that of the margins. */
#include "kernels/image.h"
#include "mcu/elements.h"

enum { NPU_LEVEL_TABLE = 2, NPU_LEVELS = 256 };

NPU_TEMPLATE void npu_mcu_aipp(const npu_image *p, const npu_call *call, int32_t traits) {
    const int32_t size = npu_size(traits, NPU_WIDE_OUTPUT);
    NPU_EACH_PIXEL(y, x, call, p->output) {
        const npu_run run = {y, x, 0, 0};
        int32_t pixel[NPU_PIXEL] = {NPU_LEVELS, NPU_LEVELS, NPU_LEVELS, NPU_LEVELS};
        npu_find_pixel(pixel, p, call, run);
        for (int32_t c = 0; c < npu_min(p->output.channels, NPU_PIXEL); c++) {
            const int32_t result =
                npu_int_at(call->in[NPU_LEVEL_TABLE], size, c * (NPU_LEVELS + 1) + pixel[c]);
            npu_vstore((int8_t *)call->out + size * npu_index(&p->output, y, x, c), size,
                       npu_vsplat(result), 1);
        }
    }
}
