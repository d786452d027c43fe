/* The loop of the elementwise kernels. It reads a piece of each input, has the kernel's step
 * compute on whole vectors, and writes the results. */
#ifndef NPU_VECTOR_ELEMENTWISE_H
#define NPU_VECTOR_ELEMENTWISE_H

#include "vector/values.h"

enum { NPU_PIECE_VECTORS = 512 / NPU_LANES, NPU_MOST_OPERANDS = 3 };

/* For steps that the compiler vectorizes from the portable expressions, and must round alike. */
#ifdef __clang__
#define NPU_SCALAR_STEP NPU_STEP __attribute__((flatten))
#else
#define NPU_SCALAR_STEP NPU_STEP __attribute__((flatten, optimize("fp-contract=off")))
#endif

typedef void npu_step(const void *state, npu_ints *restrict to, const npu_stored *const from[],
                      int32_t vectors);

/* Without a step, the first input's values are the results. */
typedef struct {
    const npu_tensor *inputs[NPU_MOST_OPERANDS], *output;
    const npu_bounds *bounds;
    npu_writer *write;
} npu_operands;

/* Part of one pixel's channels, or if they are few, those of several pixels in a row. */
typedef struct {
    npu_run run;
    int32_t pixels;
} npu_piece;

NPU_INLINE npu_piece npu_pieces(const npu_call *call) {
    return (npu_piece){npu_runs(call), 0};
}

NPU_INLINE int npu_next_piece(npu_piece *piece, npu_span channels, int32_t width) {
    const int32_t most = NPU_PIECE_VECTORS * NPU_LANES;
    npu_run *run = &piece->run;
    if ((run->channel += run->count) >= channels.end) {
        run->channel = channels.begin;
        if ((run->x += piece->pixels) >= width) run->x = 0, run->y++;
    }
    run->count = npu_min(most, channels.end - run->channel);
    if (run->count <= 0) return 0;
    const int is_whole = run->channel == channels.begin;
    piece->pixels = width > 1 && is_whole ? npu_min(most / run->count, width - run->x) : 1;
    return 1;
}

NPU_OUTLINED void npu_step_through(const npu_call *call, const npu_operands *t, npu_step *step,
                                   const void *state) {
    npu_ints buffers[NPU_MOST_OPERANDS][NPU_PIECE_VECTORS], results[NPU_PIECE_VECTORS];
    const npu_stored *values[NPU_MOST_OPERANDS] = {NULL};
    const uint8_t *held[NPU_MOST_OPERANDS] = {NULL}; /* a broadcast input is read only once */
    int32_t count = 0, pixels = 0;
    for (npu_piece piece = npu_pieces(call);
         npu_next_piece(&piece, call->channels, t->output->width) &&
         piece.run.y < call->rows.end;) {
        const int is_alike = piece.run.count == count && piece.pixels == pixels;
        count = piece.run.count, pixels = piece.pixels;
        for (int i = 0; i < NPU_MOST_OPERANDS && t->inputs[i]; i++) {
            const npu_grid grid = npu_grid_of(t->inputs[i], call->in[i], piece.run, pixels);
            if (!is_alike || grid.start != held[i]) values[i] = npu_read_values(buffers[i], &grid);
            held[i] = grid.start;
        }
        if (step) step(state, results, values, npu_vectors_for(count * pixels));
        const npu_grid grid = npu_grid_of(t->output, call->out, piece.run, pixels);
        t->write(&grid, step ? results : values[0], t->bounds);
    }
}

#endif
