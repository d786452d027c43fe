/* Sums of int16 values that may not fit 32 bits. They are taken in segments that do, gathered in
 * 64 bits, and finished by the portable code, which is a small part of so long a sum. */
#ifndef NPU_VECTOR_WIDE_H
#define NPU_VECTOR_WIDE_H

#include "vector/band.h"

enum { NPU_SEGMENT_WORDS = 128 };

NPU_OUTLINED void npu_convolve_wide_chunk(const npu_chunk *whole, void (*sum)(const npu_chunk *)) {
    const npu_band *band = whole->band;
    const int32_t pixels = whole->pixels.end - whole->pixels.begin,
                  lanes = whole->vectors * NPU_LANES;
    const int32_t words = band->packed->words, width = band->packed->width;
    int64_t totals[NPU_CHUNK_VECTORS * NPU_LANES + NPU_SLICE];
    npu_chunk segment = *whole;
    for (int32_t i = 0; i < pixels * lanes; i++) totals[i] = 0;
    for (int32_t first = 0; first < words; first += NPU_SEGMENT_WORDS) {
        segment.filters = whole->filters + npu_filter_bytes(band->packed, first, whole->vectors);
        segment.offsets = whole->offsets + first;
        segment.offsets_end = whole->offsets + npu_min(first + NPU_SEGMENT_WORDS, words);
        sum(&segment);
        for (int32_t i = 0; i < pixels * lanes; i++) totals[i] += ((const npu_i32 *)whole->sums)[i];
    }
    for (int32_t i = 0, pixel = whole->pixels.begin; i < pixels; i++, pixel++) {
        const npu_run run = {band->rows.begin + pixel / width, pixel % width, whole->block->channel,
                             whole->block->count};
        npu_finish_sums(band->p, band->call, totals + i * lanes, run);
    }
}

#endif
