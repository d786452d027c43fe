"""Gathers and scatters at indices that data gives."""

import math
from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.dialects.tf.builder import Reduce
from npu_mlir.ir.op import require
from npu_mlir.ir.types import I32, I64, Shape, Value, shape_of, type_of

SEGMENT_REDUCTIONS: dict[str, Reduce] = {"sum": "add", "prod": "mul", "max": "max", "min": "min"}


def top_k(b: tf.Builder, value: Value, k: int, axis: int = -1, least: bool = False) -> list[Value]:
    """The values, and their int32 indices."""
    lines = b.move_axis(value, axis, -1)
    if not k:
        empty = b.slice(value, {axis: slice(0)})
        return [empty, b.constant(np.empty(shape_of(empty)), I32)]
    indices = b(tf.TopKV2(lines, k, least))
    values = gather_batches(b, lines, indices, -1, type_of(lines).rank - 1, wraps=False)
    return [b.move_axis(result, -1, axis) for result in (values, indices)]


def below_all(b: tf.Builder, value: Value, axes: Sequence[int], gap: float = 1.0) -> Value:
    """Floats at least `gap` under all along the axes. Unlike infinity, they have a range."""
    negative = b(tf.SelectV2(b.with_constant(tf.Less, value, 0), value, b.constant(0.0)))
    least = b.reduce(tf.Min, negative, axes, keep_dims=True)
    return b.with_constant(tf.Sub, b.with_constant(tf.Mul, least, 1.125), gap)


def gather_batches(
    b: tf.Builder, value: Value, indices: Value, axis: int, shared: int, wraps: bool = True
) -> Value:
    """A gather in which the first `shared` axes of the value and the indices run together."""
    shape, axis = shape_of(value), positive(axis, value)
    batch, rest = shape[:shared], shape_of(indices)[shared:]
    require(shape_of(indices)[:shared] == batch, f"{type_of(indices)} does not fit {list(batch)}")
    result = (*shape[:axis], *rest, *shape[axis + 1 :])
    if (count := math.prod(batch)) <= 1:
        return b.reshape(
            b.gather(value, b.reshape(indices, rest) if count else indices, axis), result
        )
    between, length = math.prod(shape[shared:axis]), shape[axis]
    rows = b.reshape(
        b(tf.Cast(_inside(b, indices, length) if wraps else indices, I32)), (count, 1, -1)
    )
    starts = np.arange(count * between).reshape(count, between, 1) * length
    table = b.reshape(value, (-1, *shape[axis + 1 :]))
    return b.reshape(b.gather(table, b.with_constant(tf.AddV2, rows, starts), 0), result)


def take_along(b: tf.Builder, value: Value, indices: Value, axis: int) -> Value:
    """numpy's `take_along_axis`."""
    offsets = _element_offsets(b, shape_of(value), indices, positive(axis, value), clamps=True)
    return b.gather(b.reshape(value, [-1]), offsets, 0)


def put_along(
    b: tf.Builder,
    value: Value,
    indices: Value,
    updates: Value,
    axis: int,
    reduction: Reduce = "none",
) -> Value:
    """numpy's `put_along_axis`."""
    offsets = _element_offsets(b, shape_of(value), indices, positive(axis, value), clamps=False)
    updates = b.slice(updates, dict(enumerate(map(slice, shape_of(indices)))))
    return b.reshape(
        b.scatter(b.reshape(value, [-1]), offsets, updates, 0, reduction), shape_of(value)
    )


def gather_points(b: tf.Builder, table: Value, points: Value, shared: int = 0) -> Value:
    """The last axis of `points` indexes those of the table that follow the `shared` ones."""
    shape, end = shape_of(table), shared + shape_of(points)[-1]
    offsets = _point_offsets(b, shape[shared:end], points, clamps=True)
    merged = b.reshape(table, (*shape[:shared], math.prod(shape[shared:end]), *shape[end:]))
    return gather_batches(b, merged, offsets, shared, shared, wraps=False)


def scatter_points(
    b: tf.Builder, table: Value, points: Value, updates: Value, reduction: Reduce = "none"
) -> Value:
    shape, depth = shape_of(table), shape_of(points)[-1]
    offsets = _point_offsets(b, shape[:depth], points, clamps=False)
    merged = b.reshape(table, (math.prod(shape[:depth]), *shape[depth:]))
    return b.reshape(b.scatter(merged, offsets, updates, 0, reduction), shape)


def sum_at_points(b: tf.Builder, shape: Sequence[int], points: Value, updates: Value) -> Value:
    zeros = b.broadcast(b.constant(0, type_of(updates).dtype), shape)
    return scatter_points(b, zeros, points, updates, "add")


def reduce_segments(b: tf.Builder, value: Value, ids: Value, count: int, name: str) -> Value:
    """What has a negative id is dropped."""
    type = type_of(value)
    limits = np.finfo(type.dtype) if type.is_float else np.iinfo(type.dtype)
    start = b.constant(
        {"sum": 0, "prod": 1, "max": limits.min, "min": limits.max}[name], type.dtype
    )
    empty = b.broadcast(start, (count, *type.shape[type_of(ids).rank :]))
    outside = b.constant(count, type_of(ids).dtype)
    indices = b(tf.SelectV2(b.with_constant(tf.Less, ids, 0), outside, ids))
    return b.scatter(empty, indices, value, 0, SEGMENT_REDUCTIONS[name])


def from_start(b: tf.Builder, indices: Value, lengths: Shape | int) -> Value:
    """Negative indices count from the end."""
    wide = b(tf.Cast(indices, I64))
    is_negative = b.with_constant(tf.Less, wide, 0)
    return b(tf.SelectV2(is_negative, b.with_constant(tf.AddV2, wide, lengths), wide))


def _inside(b: tf.Builder, indices: Value, lengths: Shape | int) -> Value:
    below = b.with_constant(tf.Minimum, from_start(b, indices, lengths), np.subtract(lengths, 1))
    return b.clamp(below, 0)


def _point_offsets(b: tf.Builder, shape: Shape, points: Value, clamps: bool) -> Value:
    """Into the flattened axes. Unless it `clamps`, a point outside them stays outside."""
    require(0 < len(shape) == shape_of(points)[-1], f"{type_of(points)} has too many coordinates")
    if len(shape) == 1 and not clamps:
        return b.squeeze(points, [-1])
    inside, steps = (
        _inside(b, points, shape),
        [math.prod(shape[n + 1 :]) for n in range(len(shape))],
    )
    offsets = b.reduce(tf.Sum, b.with_constant(tf.Mul, inside, steps), [-1])
    if clamps:
        return offsets
    strays = b.reduce(tf.Max, b(tf.NotEqual(inside, from_start(b, points, shape))), [-1])
    return b(tf.SelectV2(strays, b.constant(math.prod(shape), I64), offsets))


def _element_offsets(b: tf.Builder, shape: Shape, indices: Value, axis: int, clamps: bool) -> Value:
    sizes = shape_of(indices)
    fits = len(sizes) == len(shape) and all(
        sizes[n] <= shape[n] or n == axis for n in range(len(shape))
    )
    require(fits, f"{type_of(indices)} cannot index {list(shape)} along axis {axis}")
    inside = _inside(b, indices, shape[axis])
    offsets = b.with_constant(tf.Mul, b(tf.Cast(inside, I32)), math.prod(shape[axis + 1 :]))
    for other, positions in enumerate(np.indices(sizes, sparse=True)):
        if other != axis:
            offsets = b.with_constant(tf.AddV2, offsets, positions * math.prod(shape[other + 1 :]))
    if clamps:
        return offsets
    strays = b(tf.NotEqual(inside, from_start(b, indices, shape[axis])))
    return b(tf.SelectV2(strays, b.constant(math.prod(shape), I32), offsets))
