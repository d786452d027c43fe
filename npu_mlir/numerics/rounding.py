"""Rounds weights so that their errors cancel in the layer's output, after GPTQ and LDLQ.

Inputs are taken in turn. Each weight first absorbs the errors of those before it, as far as their
inputs correlate with its own.
"""

import numpy as np

from npu_mlir.numerics.blocks import column_blocks
from npu_mlir.numerics.grids import Grid
from npu_mlir.numerics.moments import Moments
from npu_mlir.numerics.quantization import Array

DAMPING = 0.003
PANEL = 64  # inputs whose errors reach the later ones in one matrix product
SCALE_SPREAD = 0.08
MOST_AT_ONCE = 1 << 21  # weights


def round_compensating(
    filter: Array, grid: Grid, moments: Moments, tries: int = 1
) -> tuple[Array, Array]:
    """The int8 steps, and the best of `tries` scales from the grid's up. Zeros stay zeros."""
    triangle = _factor(moments)
    if moments.groups > 1:
        return _round(filter, grid, moments, tries, *triangle)
    steps, chosen = np.empty(filter.shape, np.int8), np.empty(len(grid.scales), np.float32)
    for part in column_blocks(filter.shape, MOST_AT_ONCE):
        steps[..., part], chosen[part] = _round(
            filter[..., part], grid.part(part), moments, tries, *triangle
        )
    return steps, chosen


def _round(
    filter: Array,
    grid: Grid,
    moments: Moments,
    tries: int,
    order: Array,
    feedback: Array,
    importance: Array,
) -> tuple[Array, Array]:
    def in_turn(array: Array) -> Array:
        return np.take_along_axis(moments.split(array), order[:, :, None], 1).astype(np.float32)

    blocks, inputs, outputs = (weights := in_turn(filter)).shape
    groups = moments.groups
    stretch = np.linspace(1, 1 + SCALE_SPREAD, tries)[:, None]
    tried = (grid.scales.reshape(groups, 1, outputs) * stretch).astype(np.float32)
    units = np.repeat(tried, blocks // groups, 0)[:, None]
    if grid.factors is not None:
        grid = grid._replace(factors=np.tile(in_turn(grid.factors), tries))
    steps, left = _sweep((weights[:, :, None] / units).reshape(blocks, inputs, -1), grid, feedback)

    errors = np.einsum("bi,bio->bo", importance, left * left).reshape(groups, -1, tries, outputs)
    best = np.argmin(errors.sum(1) * tried.astype(np.float64) ** 2, 1)[:, None]
    by_block = np.repeat(best, blocks // groups, 0)[:, None]
    steps = np.take_along_axis(steps.reshape(blocks, inputs, tries, outputs), by_block, 2)[:, :, 0]
    restored = np.take_along_axis(steps, np.argsort(order)[:, :, None], 1)
    return moments.join(restored), np.take_along_axis(tried, best, 1).reshape(-1)


def _factor(moments: Moments) -> tuple[Array, Array, Array]:
    """The inputs from the strongest down, and their moments as U D U^T with U unit upper."""
    second = moments.second.astype(np.float64)
    power = np.einsum("bii->bi", second)
    order = np.argsort(-power, 1, kind="stable")
    # Few windows for many inputs show correlations that are not there.
    damping = DAMPING + 0.5 * second.shape[1] / moments.count
    power += damping * power + 1e-4 * power.mean(1, keepdims=True) + 1e-30
    rising = np.stack([m[np.ix_(o, o)] for m, o in zip(second, order[:, ::-1], strict=True)])
    upper = np.linalg.cholesky(rising)[:, ::-1, ::-1]
    diagonal = np.einsum("bii->bi", upper)
    feedback = (upper / diagonal[:, None]).transpose(0, 2, 1)
    return order, np.ascontiguousarray(feedback, np.float32), diagonal**2


def _sweep(weights: Array, grid: Grid, feedback: Array) -> tuple[Array, Array]:
    """The rounded weights, and what each rounding left that no later one can absorb."""
    steps, errors, left = np.empty(weights.shape, np.int8), np.empty_like(weights), weights.copy()
    for start in range(0, weights.shape[1], PANEL):
        panel = slice(start, start + PANEL)
        left[:, panel] += feedback[:, panel, :start] @ errors[:, :start]
        for i in range(*panel.indices(weights.shape[1])):
            left[:, i] += (feedback[:, i, None, start:i] @ errors[:, start:i])[:, 0]
            factors = None if grid.factors is None else grid.factors[:, i]
            rounded = grid.snap(left[:, i], factors) * (weights[:, i] != 0)
            steps[:, i], errors[:, i] = rounded, weights[:, i] - rounded
            left[:, i] -= rounded
    return steps, left
