/* A camera's pixels, one in each lane. */
#ifndef NPU_VECTOR_CAMERA_H
#define NPU_VECTOR_CAMERA_H

#include "kernels/camera.h"
#include "vector/rescale.h"

NPU_INLINE int npu_can_fetch(const npu_tensor *frame) {
    return frame->height > 0 && frame->width > 0 && frame->channels != 2;
}

NPU_INLINE int32_t npu_two_bytes(const uint8_t *at) {
    return at[0] | at[1] << 8;
}

/* For pixels of row y, in columns inside the frame: their stored bytes, as the bytes of words. */
NPU_OUTLINED void npu_fetch_pixels(npu_ints *to, const npu_camera *camera, const npu_tensor *frame,
                                   const npu_call *call, int32_t y, const npu_ints *where,
                                   int32_t vectors) {
    const uint8_t *row = (const uint8_t *)call->in[NPU_FRAME] + npu_index(frame, y, 0, 0);
    const npu_i32 *columns = (const npu_i32 *)where;
    const ptrdiff_t step = frame->pixel_stride;
#define NPU_FETCH(expression)                                                                      \
    for (int32_t i = 0; i < vectors * NPU_LANES; i++) {                                            \
        const uint8_t *at = row + columns[i] * step;                                               \
        int32_t word = expression;                                                                 \
        __asm__("" : "+r"(word)); /* or the compiler builds a vector lane by lane */               \
        ((npu_i32 *)to)[i] = word;                                                                 \
    }
    if (call->in[NPU_CHROMA]) {
        const uint8_t *pairs = (const uint8_t *)call->in[NPU_CHROMA] +
                               npu_index(&camera->chroma, (y + camera->rows.phase) / 2, 0, 0);
        const ptrdiff_t phase = camera->columns.phase, pair_step = camera->chroma.pixel_stride;
        NPU_FETCH(*at | npu_two_bytes(pairs + ((columns[i] + phase) >> 1) * pair_step) << 8)
    } else if (frame->channels == 1) {
        NPU_FETCH(*at)
    } else if (frame->channels == 3) {
        NPU_FETCH(*at | npu_two_bytes(at + 1) << 8)
    } else {
        NPU_FETCH(*(const npu_stored_word *)at)
    }
}

/* One of a pixel's channels, in the camera's order. */
NPU_VECTOR npu_ints npu_channel_of(npu_ints words, const npu_camera *camera, int channel) {
    const int32_t order[] = {camera->order.c0, camera->order.c1, camera->order.c2,
                             camera->order.c3};
    return words >> 8 * order[channel] & 0xFF;
}

NPU_VECTOR void npu_split_pixels(npu_ints pixels[NPU_PIXEL], npu_ints words,
                                 const npu_camera *camera) {
    NPU_UNROLLED(c, NPU_PIXEL) pixels[c] = npu_channel_of(words, camera, c);
}

NPU_VECTOR void npu_convert_all_colours(npu_ints pixels[NPU_PIXEL], const npu_camera *camera) {
    const npu_mix *mixes[] = {&camera->first, &camera->second, &camera->third};
    const npu_ints a = pixels[0], b = pixels[1], c = pixels[2];
    if (!camera->converts) return;
    NPU_UNROLLED(i, 3) {
        const npu_ints mixed =
            mixes[i]->c0 * a + mixes[i]->c1 * b + mixes[i]->c2 * c + mixes[i]->offset;
        pixels[i] = npu_between(mixed >> 8, npu_splat(0), npu_splat(255));
    }
}

#endif
