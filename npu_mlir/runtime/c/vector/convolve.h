/* The loops that all vector convolutions share: bands of rows, blocks of channels, chunks of
 * pixels. The weights' operand is the npu_packed. Of its blocks, a call computes those that start
 * within the call's channels. */
#ifndef NPU_VECTOR_CONVOLVE_H
#define NPU_VECTOR_CONVOLVE_H

#include "vector/stage.h"
#include "vector/wide.h"
#include "vector/winograd.h"

NPU_VECTOR void npu_count_up(npu_i32 *to, int32_t count, ptrdiff_t first, int32_t step) {
    npu_words values = (uint32_t)first + (npu_words)npu_lane_numbers() * (uint32_t)step;
    for (int32_t i = 0; i < count; i += NPU_LANES, values += (uint32_t)step * NPU_LANES)
        npu_store(to + i, (npu_ints)values);
}

NPU_VECTOR void npu_locate_pixels(const npu_band *band) {
    const npu_packed packed = *band->packed;
    const npu_tensor *output = &band->p->output, *residual = &band->p->residual.tensor,
                     *input = &band->p->input;
    const npu_window *window = &band->p->window;
    for (int32_t y = band->rows.begin, row = 0; y < band->rows.end; y++, row++) {
        const int32_t first = row * packed.width;
        if (band->direct)
            npu_count_up(band->windows + first, packed.width,
                         4 * npu_index(input, y * window->rows.stride, 0, packed.inputs.begin),
                         (int32_t)(4 * (int64_t)input->pixel_stride * window->columns.stride));
        else
            npu_count_up(band->windows + first, packed.width, row * packed.advance * packed.pitch,
                         packed.step);
        npu_count_up(band->outputs + first, packed.width, npu_index(output, y, 0, 0),
                     packed.fold * output->pixel_stride);
        if (band->call->in[NPU_RESIDUAL])
            npu_count_up(band->residuals + first, packed.width, npu_index(residual, y, 0, 0),
                         packed.fold * residual->pixel_stride);
    }
}

NPU_VECTOR void npu_convolve_block(const npu_band *band, const npu_block *block,
                                   npu_phases phases) {
    const npu_packed *packed = band->packed;
    const npu_i32 *offsets = (const npu_i32 *)((const uint8_t *)packed + packed->offsets);
    const int32_t pixels = band->pixels;
    const int ends = npu_ends_in_tiles(packed->word) && !packed->squares;
    npu_ints sums[NPU_CHUNK_VECTORS + NPU_TILE_VECTORS]; /* and a spare pixel */
    npu_chunk chunk = {
        .band = band,
        .block = block,
        .input = band->staging + block->input,
        .data = (const npu_ints *)((const uint8_t *)packed + block->data),
        .offsets = offsets,
        .offsets_end = offsets + packed->words,
        .windows = band->windows,
        .outputs = band->outputs,
        .residuals = band->residuals,
        .vectors = npu_vectors_for(block->count),
        .pixels = {0, pixels},
        .sums = sums,
        .rescale = ends && block->rescale >= NPU_QUICK_UP ? block->rescale : 0,
        .out = NULL,
        .count = block->count,
        .share = NPU_WHOLE / (uint32_t)pixels,
    };
    if (ends && (NPU_HAS_MASKS || block->count % NPU_LANES == 0) &&
        (packed->word == NPU_ONE_REAL ? npu_ends_in_floats(band->p, band->call)
                                      : chunk.rescale && npu_ends_in_bytes(band->p, band->call)))
        chunk.out =
            (uint8_t *)band->call->out + block->channel * npu_type_size(band->p->output.type);
    chunk.filters = (const uint8_t *)(chunk.data + chunk.vectors * npu_constant_count(packed));
    if (packed->squares) {
        npu_convolve_squares(&chunk, phases);
        return;
    }
    if (chunk.out) {
        phases.sum(&chunk);
        return;
    }
    for (; chunk.pixels.begin < pixels; chunk.pixels.begin = chunk.pixels.end) {
        chunk.pixels.end = npu_min(pixels, chunk.pixels.begin + NPU_CHUNK_VECTORS / chunk.vectors);
        chunk.pixels.end += chunk.pixels.end + 1 == pixels;
        if (block->rescale == NPU_WIDE) {
            npu_convolve_wide_chunk(&chunk, phases.sum);
            continue;
        }
        phases.sum(&chunk);
        phases.finish(&chunk);
    }
}

/* A block that slides is left to slide.h. */
NPU_VECTOR void npu_convolve_band(npu_band *band, npu_phases phases) {
    const npu_packed *packed = band->packed;
    const npu_block *block = (const npu_block *)(packed + 1), *const end = block + packed->blocks;
    int ready = 0;
    for (; block < end; block++) {
        if (!npu_is_called(packed, block, band->call) || block->slides != NPU_STAGED) continue;
        if (!ready++) {
            if (!packed->sliced && !band->direct) phases.stage(band);
            npu_locate_pixels(band);
            if (packed->squares) npu_transform_inputs(band);
        }
        if (packed->sliced) {
            band->inputs = (npu_span){block->channel, block->channel + block->count};
            phases.stage(band);
        }
        npu_convolve_block(band, block, phases);
    }
}

NPU_INLINE uint8_t *npu_aligned_scratch(const npu_call *call) {
    return (uint8_t *)call->scratch + -(uintptr_t)call->scratch % NPU_VECTOR_BYTES;
}

/* Divides the scratch for bands of so many rows. Returns where the staged rows start. */
NPU_INLINE uint8_t *npu_divide_scratch(npu_band *band, int32_t rows) {
    const npu_packed *packed = band->packed;
    const int32_t table = rows * packed->width + NPU_LANES,
                  squares = rows / packed->side * packed->squares;
    uint8_t *at = npu_aligned_scratch(band->call);
    band->windows = (npu_i32 *)at;
    band->outputs = band->windows + table;
    band->residuals = band->outputs + table;
    band->padding = at += npu_whole_vectors(12 * table);
    band->transformed = at += npu_whole_vectors(packed->pitch);
    if (!squares) return at;
    band->products = (npu_ints *)(at + squares * npu_square_bytes(packed));
    return (uint8_t *)(band->products + npu_planes(packed) * (squares * NPU_TILE_VECTORS + 1));
}

NPU_OUTLINED void npu_convolve(const npu_product *p, const npu_call *call, npu_phases phases) {
    const npu_packed *packed = (const npu_packed *)call->in[NPU_WEIGHTS];
    const int32_t odd = packed->side - 1;
    int32_t rows = packed->band;
    if (npu_scratch_for(packed, rows) > call->scratch_bytes)
        rows = (int32_t)((call->scratch_bytes - npu_scratch_for(packed, 0)) /
                         npu_scratch_per_row(packed)) &
               ~odd;
    npu_band band = {
        .p = p, .call = call, .packed = packed, .rows = call->rows, .inputs = packed->inputs};
    uint8_t *const staging = npu_divide_scratch(&band, rows);
    band.direct = packed->direct && !npu_overwrites_input(p, call);
    for (; band.rows.begin < call->rows.end; band.rows.begin = band.rows.end) {
        band.rows.end = npu_min(call->rows.end, (band.rows.begin & ~odd) + rows);
        band.pixels = (band.rows.end - band.rows.begin) * packed->width;
        band.staging = band.direct ? (uint8_t *)call->in[NPU_INPUT]
                                   : staging + (band.rows.begin & odd) * packed->pitch;
        npu_convolve_band(&band, phases);
    }
}

/* A dense layer on one sample is so short that setting up a band would show. */
NPU_VECTOR void npu_convolve_pixel(const npu_product *p, const npu_call *call, npu_phases phases) {
    const npu_packed *packed = (const npu_packed *)call->in[NPU_WEIGHTS];
    const npu_block *block = (const npu_block *)(packed + 1), *const end = block + packed->blocks;
    npu_i32 origin = 0;

    npu_band band;
    band.p = p, band.call = call, band.packed = packed, band.rows = call->rows, band.pixels = 1;
    band.windows = band.outputs = band.residuals = &origin;
    band.staging = npu_aligned_scratch(call);
    npu_stage_elements(band.staging, (const uint8_t *)call->in[NPU_INPUT], p->input.channels,
                       p->input.type, packed->word);
    for (; block < end; block++)
        if (block->channel >= call->channels.begin && block->channel < call->channels.end)
            npu_convolve_block(&band, block, phases);
}

NPU_VECTOR void npu_convolve_filters(const npu_product *p, const npu_call *call,
                                     npu_phases phases) {
    if (((const npu_packed *)call->in[NPU_WEIGHTS])->lone && call->rows.begin < call->rows.end)
        npu_convolve_pixel(p, call, phases);
    else
        npu_convolve(p, call, phases);
}

#endif
