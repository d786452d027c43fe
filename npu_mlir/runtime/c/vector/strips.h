/* The loops of a depthwise layer: bands of rows, and in each the strips that slide.h computes. */
#ifndef NPU_VECTOR_STRIPS_H
#define NPU_VECTOR_STRIPS_H

#include "vector/convolve.h"
#include "vector/slide.h"

/* Each strip passes over a band's input, which should stay in the cache and yet be worth a call. */
enum { NPU_SLIDING_BYTES = 16 << 10, NPU_SLIDING_PIXELS = 48 };

NPU_VECTOR void npu_lay_rails(npu_rails *band, const npu_product *p, const npu_call *call) {
    const ptrdiff_t size = npu_type_size(p->input.type);
    const int32_t zero = size == 1 ? npu_zero_word(p, NPU_FOUR_BYTES) ^ NPU_SIGN_BITS : 0;
    band->blank[0] = band->blank[1] = npu_splat(zero);
    band->p = p, band->rows = call->rows.end - call->rows.begin;
    band->ends_in_bytes = npu_ends_in_bytes(p, call);
    for (int32_t y = call->rows.begin, k = 0; y < call->rows.end; y++, k++) {
        band->at[k].output =
            (uint8_t *)call->out + npu_type_size(p->output.type) * npu_index(&p->output, y, 0, 0);
        for (int32_t i = 0; i < p->window.rows.size; i++) {
            const int32_t row = npu_tap(&p->window.rows, y, i);
            npu_rail rail = {(uintptr_t)band->blank, 0};
            if (0 <= row && row < p->input.height)
                rail = (npu_rail){(uintptr_t)call->in[NPU_INPUT] +
                                      size * npu_index(&p->input, row, 0, 0),
                                  size * p->input.pixel_stride};
            band->at[k].inputs[i] = rail;
        }
    }
}

/* Returns whether the call has blocks that do not slide. */
NPU_VECTOR int npu_slide_blocks(const npu_product *p, const npu_call *call, npu_slider *slide) {
    const npu_packed *packed = (const npu_packed *)call->in[NPU_WEIGHTS];
    const npu_block *block = (const npu_block *)(packed + 1), *const end = block + packed->blocks;
    int others = 0;
    npu_rails band;
    npu_lay_rails(&band, p, call);
    for (; block < end; block++) {
        if (!npu_is_called(packed, block, call)) continue;
        others |= block->slides == NPU_STAGED;
        const int32_t width = npu_strip_vectors(block->slides) * NPU_LANES;
        const npu_ints *data = (const npu_ints *)((const uint8_t *)packed + block->data);
        for (int32_t i = 0; block->slides != NPU_STAGED && i < block->count; i += width) {
            const int32_t count = npu_min(block->count - i, width);
            slide(&band, (npu_strip){block, data, block->channel + i, count});
            data += npu_strip_data_vectors(block->slides, p->window.rows.size);
        }
    }
    return others;
}

/* A depthwise layer, whose blocks slide or else are staged. */
NPU_VECTOR void npu_filter_channels(const npu_product *p, const npu_call *call, npu_slider *slide,
                                    npu_phases phases) {
    if (!((const npu_packed *)call->in[NPU_WEIGHTS])->slides) {
        npu_convolve(p, call, phases);
        return;
    }
    const int64_t row = (int64_t)p->input.width * p->input.channels * p->window.rows.stride *
                        npu_type_size(p->input.type);
    const int32_t band =
        npu_max((int32_t)(NPU_SLIDING_BYTES / (row + 1)), NPU_SLIDING_PIXELS / p->output.width + 1);
    const int32_t rows = npu_overwrites_input(p, call) ? 1 : npu_min(band, NPU_MOST_SLIDING_ROWS);
    npu_call part = *call;
    for (; part.rows.begin < call->rows.end; part.rows.begin = part.rows.end) {
        part.rows.end = npu_min(call->rows.end, part.rows.begin + rows);
        if (npu_slide_blocks(p, &part, slide)) npu_convolve(p, &part, phases);
    }
}

#endif
