#include "kernels/map.h"
#include "mcu/elements.h"

NPU_TEMPLATE void npu_mcu_lookup(const npu_map *p, const npu_call *call, int32_t traits) {
    const void *const table = call->in[1];
    NPU_MAP(p, call, traits, index, n,
            npu_vgather(table, npu_size(traits, NPU_WIDE_OUTPUT), index, n));
}
