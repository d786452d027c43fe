"""Reads images at positions that are computed, by a gather of the pixels around each.

Positions reach the pixels only as integers. So quantization leaves their arithmetic in floats,
where a calibrated range could clip them, or rounding could move one over an edge.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Literal

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I32, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array

Mode = Literal["nearest", "linear", "cubic"]
Outside = Literal["zeros", "edge", "reflect", "symmetric"]
"""What lies around an image, by numpy's names for the modes of padding."""

_SUBPIXELS = 1 << 24
_A = -0.75
# A column for each tap, with its weight as a polynomial in the fraction, the highest power first.
_WEIGHTS: dict[str, list[list[float]]] = {
    "linear": [[-1, 1], [1, 0]],
    "cubic": [
        [_A, _A + 2, -_A - 2, -_A],
        [-2 * _A, -_A - 3, 2 * _A + 3, _A],
        [_A, 0, -_A, 0],
        [0, 1, 0, 0],
    ],
}


def sample(
    b: tf.Builder,
    images: Value,
    positions: Sequence[Value],
    mode: Mode,
    outside: Outside,
    chosen: Value | None = None,
) -> Value:
    """`images` is (batch, axes, channels), and there are `positions`, in pixels, along each axis.

    They have one rank and broadcast together, and the result has their shape and then the
    channels. Their first axis is the batch, unless `chosen` says which image each is in.
    """
    (batch, *size, channels), rank = shape_of(images), len(positions)
    fits = len(size) == rank and type_of(images).size
    require(fits, f"cannot sample {type_of(images)} along {rank} axes")
    if outside == "zeros":
        images = b.pad(images, (0, *[1] * rank, 0), (0, *[1] * rank, 0))
    stored = shape_of(images)[1:-1]
    if chosen is None:
        count, *others = np.broadcast_shapes(*map(shape_of, positions))
        require(count == batch, f"has positions for {count} images, but is given {batch}")
        chosen = b.constant(np.arange(batch).reshape(-1, *[1] * len(others)), I32)
    rows, weights = b.with_constant(tf.Mul, chosen, math.prod(stored)), []
    for axis, (position, length) in enumerate(zip(positions, size, strict=True)):
        if outside in ("zeros", "edge"):  # further out nothing changes, and int32 would overflow
            position = b.clamp(position, -2, length + 1)
        # Each axis puts its taps on a new leading axis, which is summed over in the end.
        pixels, own = _taps(b, b.with_rank(position, type_of(position).rank + axis), mode)
        start = _stored_at(b, pixels, length, outside)
        rows = b(tf.AddV2(rows, b.with_constant(tf.Mul, start, math.prod(stored[axis + 1 :]))))
        weights += [] if own is None else [own]
    shape = (*shape_of(rows)[rank:], channels)
    taps = math.prod(shape_of(rows)[:rank])
    found = b.gather(b.reshape(images, (-1, channels)), b.reshape(rows, (taps, -1)), 0)
    if weights:
        weight = b.broadcast(reduce(lambda x, y: b(tf.Mul(x, y)), weights), shape_of(rows))
        found = b.reduce(tf.Sum, b(tf.Mul(found, b.reshape(weight, (taps, -1, 1)))), [0])
    return b.reshape(found, shape)


def filled_outside(
    b: tf.Builder, sampled: Value, positions: Sequence[Value], size: Sequence[int], fill: float
) -> Value:
    """`fill` wherever a position lies beyond the centres of an image's outermost pixels."""
    beyond = []
    for position, length in zip(positions, size, strict=True):
        near = b.clamp(position, -1, length)
        below, above = (b(tf.Cast(b(kind(near)), I32)) for kind in (tf.Floor, tf.Ceil))
        beyond += [b.with_constant(tf.Less, below, 0), b.with_constant(tf.Equal, above, length)]
    is_outside = reduce(lambda x, y: b(tf.LogicalOr(x, y)), beyond)
    return b(tf.SelectV2(b.expand_dims(is_outside, [-1]), b.constant(fill, F32), sampled))


def affine_grid(b: tf.Builder, matrices: Value, lines: Sequence[Array]) -> Value:
    """The points of a grid, each times (batch, rows, axes + 1) matrices that start with x.

    `lines` are the coordinates along each axis, with x last. A product would make int8 weights
    of them.
    """
    rank, (batch, rows, _) = len(lines), shape_of(matrices)
    *columns, total = b.unstack(b.reshape(matrices, (batch, *[1] * rank, rows, rank + 1)), -1)
    for axis, (line, column) in enumerate(zip(lines, columns[::-1], strict=True)):
        term = b.with_constant(tf.Mul, column, line.reshape(-1, *[1] * (rank - axis)))
        total = b(tf.AddV2(total, term))
    return total


def _taps(b: tf.Builder, position: Value, mode: Mode) -> tuple[Value, Value | None]:
    """The pixels around each position and their weights, along a new first axis."""
    position = b.expand_dims(position, [0])
    if mode == "nearest":
        return b(tf.Cast(b(tf.Round(position)), I32)), None
    first, *powers = np.reshape(_WEIGHTS[mode], (len(_WEIGHTS[mode]), -1, *_ones(position)))
    whole = b(tf.Floor(position))
    subpixels = b(tf.Cast(b.with_constant(tf.Mul, b(tf.Sub(position, whole)), _SUBPIXELS), I32))
    fraction = b.with_constant(tf.Mul, b(tf.Cast(subpixels, F32)), 1 / _SUBPIXELS)
    weights = b.constant(first, F32)
    for coefficients in powers:
        weights = b.with_constant(tf.AddV2, b(tf.Mul(fraction, weights)), coefficients)
    offsets = np.arange(len(first)).reshape(first.shape) + 1 - len(first) // 2
    return b.with_constant(tf.AddV2, b(tf.Cast(whole, I32)), offsets), weights


def _ones(value: Value) -> list[int]:
    return [1] * (type_of(value).rank - 1)


def _stored_at(b: tf.Builder, pixels: Value, length: int, outside: Outside) -> Value:
    if outside == "zeros":
        return b.clamp(b.with_constant(tf.AddV2, pixels, 1), 0, length + 1)
    if outside == "edge" or length == 1:
        return b.clamp(pixels, 0, length - 1)
    there_and_back = np.pad(np.arange(length), (0, length - 2 * (outside == "reflect")), outside)
    phase = b.with_constant(tf.FloorMod, pixels, len(there_and_back))
    return b.gather(b.constant(there_and_back, I32), phase, 0)
