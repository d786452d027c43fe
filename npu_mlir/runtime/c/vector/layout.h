/* Chooses, from a convolution's shape, how its input is staged and its channels form blocks. */
#ifndef NPU_VECTOR_LAYOUT_H
#define NPU_VECTOR_LAYOUT_H

#include "vector/pack_squares.h"
#include "vector/packed.h"

enum {
    NPU_BAND_BYTES = 12 << 10, /* stays in the first cache */
    NPU_BAND_PIXELS = 192,     /* but is worth a pass over the weights */
    NPU_MAX_SCRATCH = 1 << 28,
    NPU_SHORTEST_PAIRED_RUN = 2 * NPU_LANES + 8
};

/* An output's words form runs that are contiguous in the staged input. In a convolution, a run is
 * a row of the window if its columns are `joined`, or else one tap. In a depthwise convolution it
 * is one word, which for integers holds a column's taps in several rows. */
typedef struct {
    const npu_product *p;
    const npu_call *call;
    const npu_weights *weights;
    int depthwise, joined;
    int32_t depth, outputs; /* of a group */
    int32_t staged_size;    /* bytes for one channel of a staged pixel */
    int32_t runs, run_words;
    npu_span channels; /* of a folded pixel */
    npu_packed packed;
} npu_layout;

/* Where a run's weights come from, and the element of the run at which they start. */
typedef struct {
    ptrdiff_t first, stride;
    int32_t count, place;
} npu_weight_run;

NPU_INLINE int32_t npu_divide_up(int32_t a, int32_t b) {
    return (a + b - 1) / b;
}

NPU_INLINE int32_t npu_extent(const npu_window_axis *axis, int32_t outputs) {
    return (outputs - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1;
}

NPU_INLINE int npu_is_lone(const npu_window_axis *axis, int32_t inputs, int32_t outputs) {
    return inputs == 1 && outputs == 1 && axis->size == 1 && axis->padding == 0;
}

/* Of a channel's weights: all, their magnitudes, and those whose inputs pairs.h complements. */
typedef struct {
    int64_t plain, absolute, complemented;
} npu_weight_sums;

NPU_INLINE int32_t npu_take_weight(const npu_layout *l, npu_weight_sums *sums, ptrdiff_t at) {
    const int32_t weight = npu_weight(l->weights, at);
    sums->plain += weight;
    sums->absolute += weight < 0 ? -(int64_t)weight : weight;
    return weight;
}

NPU_INLINE int npu_has_least_weight(const npu_layout *l) {
    const ptrdiff_t size = npu_filter_size(l->p);
    for (ptrdiff_t at = l->channels.begin * size; at < l->channels.end * size; at++)
        if (npu_weight(l->weights, at) == INT8_MIN) return 1;
    return 0;
}

/* Shuffling the inputs for pairs.h pays only in runs of some length. */
NPU_INLINE int npu_can_multiply_bytes(const npu_layout *l) {
    const int64_t run = (int64_t)l->depth * (l->joined ? l->p->window.columns.size : 1);
    if (l->p->input.type != NPU_I8 || l->p->weight_zero_point) return 0;
    if (NPU_HAS_BYTE_DOT || l->depthwise) return NPU_HAS_BYTE_DOT;
    return NPU_HAS_BYTE_PAIRS ? run >= NPU_SHORTEST_PAIRED_RUN : !npu_has_least_weight(l);
}

NPU_INLINE int32_t npu_choose_word(const npu_layout *l) {
    if (npu_holds_reals(&l->p->input)) return NPU_ONE_REAL;
    return npu_can_multiply_bytes(l) ? NPU_FOUR_BYTES : NPU_TWO_SHORTS;
}

/* Whether slide.h has the layer's shape and types. */
NPU_INLINE int npu_may_slide(const npu_layout *l) {
    const npu_product *p = l->p;
    const npu_window_axis *columns = &p->window.columns;
    if (!l->depthwise || l->call->in[NPU_RESIDUAL] || p->window.rows.size != columns->size)
        return 0;
    if ((columns->size != 3 && columns->size != 5) || columns->dilation != 1) return 0;
    if (columns->padding < 0 || columns->padding > columns->size - columns->stride) return 0;
    return columns->stride <= 2 && p->input.pixel_stride > 0 &&
           (p->input.type == NPU_I8 || (p->input.type == NPU_F32 && p->output.type == NPU_F32));
}

NPU_INLINE int npu_reads_plainly(const npu_window_axis *axis, int32_t inputs, int32_t outputs) {
    return axis->size == 1 && axis->padding == 0 && npu_extent(axis, outputs) <= inputs;
}

NPU_INLINE int npu_is_direct(const npu_layout *l) {
    const npu_product *p = l->p;
    return !l->depthwise && p->input.type == NPU_F32 && npu_bytes_of(&p->input) <= INT32_MAX &&
           npu_reads_plainly(&p->window.rows, p->input.height, p->output.height) &&
           npu_reads_plainly(&p->window.columns, p->input.width, p->output.width);
}

NPU_INLINE int npu_has_dense_rows(const npu_layout *l) {
    const int32_t channels = l->p->output.channels;
    return l->call->channels.end - l->call->channels.begin == channels &&
           l->p->output.pixel_stride == channels &&
           (!l->call->in[NPU_RESIDUAL] || l->p->residual.tensor.pixel_stride == channels);
}

NPU_INLINE int32_t npu_choose_abreast(const npu_layout *l) {
    const int32_t channels = l->p->output.channels * l->packed.fold;
    if (!npu_has_dense_rows(l) || channels % NPU_LANES || NPU_SLICE % channels) return 1;
    const int32_t abreast = NPU_SLICE / channels, width = l->p->output.width / l->packed.fold;
    const int fits_squares = l->packed.side == 1 || l->packed.side % abreast == 0;
    return l->packed.blocks == 1 && width % abreast == 0 && fits_squares ? abreast : 1;
}

/* A folded convolution has zero weights, which in floats would turn an infinity into NaN. */
NPU_INLINE int32_t npu_choose_fold(const npu_layout *l) {
    const npu_product *p = l->p;
    const int32_t channels = p->output.channels;
    if (!npu_has_dense_rows(l)) return 1;
    if (npu_may_slide(l) && NPU_HAS_MASKS && channels > NPU_LANES) return 1;
    if (l->depthwise ? p->window.columns.stride != 1 : !l->joined || npu_holds_reals(&p->input))
        return 1;
    int32_t fold = 1;
    while (p->output.width % (2 * fold) == 0 &&
           (l->depthwise ? fold * channels % NPU_LANES != 0 : 2 * fold * channels <= NPU_LANES))
        fold *= 2;
    return fold;
}

/* A ReLU hides how negative ties round. */
NPU_INLINE int npu_needs_ties_away(const npu_product *p, const npu_call *call) {
    const npu_domain goal = npu_goal_of(p, call);
    return goal.low < goal.zero_point && p->input.type != NPU_I16;
}

/* The block that starts where this one ends. Blocks of a group come out about equal. */
NPU_INLINE npu_block npu_block_after(const npu_layout *l, npu_block block) {
    const int32_t channel = block.channel + block.count;
    const int32_t group = l->packed.fold > 1 ? 0 : channel / l->outputs;
    const int whole = l->depthwise || l->packed.fold > 1;
    const int32_t left =
        (whole ? l->channels.end : npu_min(l->channels.end, (group + 1) * l->outputs)) - channel;
    const int32_t vectors = npu_max(npu_divide_up(left, NPU_LANES), 1);
    const int32_t even = npu_divide_up(vectors, npu_divide_up(vectors, NPU_TILE_VECTORS));
    const int32_t input = (l->depthwise ? channel : group * l->depth) - l->packed.inputs.begin;
    npu_block next = {channel,
                      npu_min(left, (l->depthwise ? NPU_TILE_VECTORS : even) * NPU_LANES),
                      l->packed.sliced ? 0 : input * l->staged_size,
                      0,
                      0,
                      NPU_STAGED};
    return next;
}

NPU_INLINE npu_block npu_first_block(const npu_layout *l) {
    const npu_block empty = {.channel = l->channels.begin};
    return npu_block_after(l, empty);
}

NPU_INLINE int32_t npu_word_offset(const npu_layout *l, int32_t word) {
    const npu_window *window = &l->p->window;
    const int32_t run = word / l->run_words, per_row = l->joined ? 1 : window->columns.size;
    const int woven = l->depthwise && l->packed.word != NPU_ONE_REAL;

    return run / per_row * (woven ? 1 : window->rows.dilation) * l->packed.pitch +
           run % per_row * window->columns.dilation * l->packed.pixel + word % l->run_words * 4;
}

NPU_INLINE npu_weight_run npu_weights_of_run(const npu_layout *l, int32_t channel, int32_t run) {
    const npu_window *window = &l->p->window;
    const ptrdiff_t channels = l->p->output.channels, columns = window->columns.size;
    if (l->depthwise) {
        const int32_t elements = npu_word_elements(l->packed.word), row = run / columns * elements;
        npu_weight_run taps = {(row * columns + run % columns) * channels + channel % channels,
                               columns * channels, npu_min(elements, window->rows.size - row), 0};
        return taps;
    }
    const int32_t length = (l->joined ? columns : 1) * l->depth;
    npu_weight_run taps = {(channel % channels * l->runs + run) * length, 1, length,
                           (int32_t)(channel / channels * window->columns.stride * l->depth)};
    return taps;
}

/* A product of matrices takes two neighbouring words of a channel at once. */
NPU_INLINE int32_t npu_words_together(const npu_layout *l) {
    return NPU_HAS_BYTE_MATRIX && l->packed.word == NPU_FOUR_BYTES && !l->depthwise ? 2 : 1;
}

NPU_INLINE void npu_lay_out_words(npu_layout *l) {
    const npu_window *window = &l->p->window;
    const int32_t elements = npu_word_elements(l->packed.word);
    const int32_t joined_columns =
        window->columns.size + (l->packed.fold - 1) * window->columns.stride;
    const int32_t rows =
        l->depthwise ? npu_divide_up(window->rows.size, elements) : window->rows.size;
    const int woven = l->depthwise && elements > 1;
    l->staged_size = l->depthwise ? 4 : 4 / elements;
    l->runs = rows * (l->joined ? 1 : window->columns.size);
    l->run_words = npu_divide_up((l->joined ? joined_columns : 1) * l->depth, elements);
    l->run_words += l->run_words % npu_words_together(l);
    if (l->packed.squares)
        l->runs = npu_planes(&l->packed), l->run_words = npu_divide_up(l->depth, elements);
    l->packed.words = l->runs * l->run_words;
    l->packed.rows = woven ? rows : npu_extent(&window->rows, 1);
    l->packed.advance = woven ? rows : window->rows.stride;
}

NPU_INLINE int npu_lay_out_band(npu_layout *l) {
    npu_packed *packed = &l->packed;
    const npu_window_axis *columns = &l->p->window.columns;
    const int64_t channels = packed->sliced ? NPU_SLICE : packed->inputs.end - packed->inputs.begin;
    const int64_t pixel = channels * l->staged_size;
    packed->width = l->p->output.width / packed->fold;
    packed->columns =
        npu_extent(columns, npu_max(l->p->output.width, packed->side * packed->squares));
    if (pixel * (packed->columns + packed->fold * columns->stride) > NPU_MAX_SCRATCH) return 0;
    packed->pixel = (int32_t)pixel;
    packed->pitch = packed->pixel * packed->columns;
    packed->step = packed->pixel * columns->stride * packed->fold;
    packed->band = npu_max((int32_t)(NPU_BAND_BYTES / npu_scratch_per_row(packed)),
                           l->depthwise ? 1 : npu_divide_up(NPU_BAND_PIXELS, packed->width));
    packed->band = npu_min(packed->band, l->p->output.height);
    packed->band += -packed->band & (packed->side - 1);
    return npu_scratch_for(packed, packed->band) <= NPU_MAX_SCRATCH;
}

NPU_INLINE int npu_lay_out(npu_layout *l, const npu_weights *w) {
    const npu_product *p = w->p;
    const npu_call *call = w->call;
    const int depthwise = w->depthwise;
    const int32_t groups = depthwise ? p->output.channels : p->groups;
    if (groups < 1 || p->output.channels < groups || p->input.channels < groups) return 0;
    if (p->output.width < 1 || p->output.height < 1 || call->channels.begin >= call->channels.end)
        return 0;
    if (p->input.type == NPU_I16 && p->input.zero_point) return 0;
    *l = (npu_layout){.p = p, .call = call, .weights = w, .depthwise = depthwise};
    l->channels = call->channels;
    l->joined = !depthwise && groups == 1 && p->window.columns.dilation == 1;
    l->depth = p->input.channels / groups;
    l->outputs = p->output.channels / groups;
    npu_packed *packed = &l->packed;
    packed->word = npu_choose_word(l);
    packed->side = depthwise ? 1 : npu_choose_side(w, packed->word);
    if (packed->side > 1 && packed->word == NPU_FOUR_BYTES) packed->word = NPU_TWO_SHORTS;
    packed->sliced = depthwise && call->channels.end - call->channels.begin >= NPU_SLICE;
    packed->fold = packed->sliced ? 1 : npu_choose_fold(l);
    packed->squares = packed->side > 1 ? npu_divide_up(p->output.width, packed->side) : 0;
    packed->lone = groups == 1 && npu_is_lone(&p->window.rows, p->input.height, p->output.height) &&
                   npu_is_lone(&p->window.columns, p->input.width, p->output.width);
    packed->narrow =
        packed->lone && !depthwise && packed->word == NPU_TWO_SHORTS && !p->weight_zero_point;
    packed->direct = npu_is_direct(l);
    packed->inputs.begin = call->channels.begin / l->outputs * l->depth;
    packed->inputs.end = npu_divide_up(call->channels.end, l->outputs) * l->depth;
    if (call->in[NPU_RESIDUAL] && !npu_holds_reals(&p->output))
        packed->adder =
            npu_adder_of(&p->residual.alignment, npu_goal_of(p, call),
                         npu_domain_of(&p->residual.tensor), npu_domain_of(&p->output), 0);
    l->channels.end *= packed->fold;
    npu_lay_out_words(l);
    for (npu_block block = npu_first_block(l); block.count > 0; block = npu_block_after(l, block))
        packed->blocks++;
    packed->abreast = npu_choose_abreast(l);
    packed->offsets = (int32_t)(sizeof *packed + packed->blocks * sizeof(npu_block));
    return npu_lay_out_band(l);
}

#endif
