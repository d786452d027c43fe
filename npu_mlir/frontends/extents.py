"""Layers whose results are as long as a count says. Each is padded to the most that it can be."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.counts import as_count, is_counted, is_lost, largest, outcomes, settled
from npu_mlir.frontends.lengths import Lengths, slice_span, steps_between, true_lengths
from npu_mlir.frontends.marks import Padded, follows_padding
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import BOOL, I32, Value, shape_of, type_of


def limited(b: tf.Builder, value: Value, count: Value, axis: int = 0) -> Value:
    """With no more slices than `count`, if that follows from padded results."""
    if not is_counted(count) or not is_counted(count := settled(b, as_count(b, count))):
        return value
    return b(Padded(value, count, positive(axis, value), True))


def shaped(b: tf.Builder, value: Value, shape: Value) -> Value:
    """Likewise for each of the last axes that is not padded yet."""
    if not is_counted(shape):
        return value
    own, counts = Lengths(b).of(value), b.unstack(b.reshape(shape, [-1]), 0)
    for axis, count in enumerate(counts, type_of(value).rank - len(counts)):
        if axis not in own and _most(count) == shape_of(value)[axis]:
            value = limited(b, value, count, axis)
    return value


def like(b: tf.Builder, value: Value, model: Value) -> Value:
    """With the lengths of a tensor of the same shape."""
    is_blank = (known := constant_value(value)) is not None and not known.any()
    for axis, count in Lengths(b).of(model).items():
        if not (is_blank and is_lost(count)):
            value = b(Padded(value, count, axis, True))
    return value


def tiled(b: tf.Builder, value: Value, multiples: Value, most: Sequence[int]) -> Value:
    result = b.tile(value, most)
    if not is_counted(multiples):
        return result
    return shaped(b, result, b.with_constant(tf.Mul, multiples, shape_of(value)))


def counted_range(b: tf.Builder, start: Value, limit: Value, step: float) -> Value:
    require(step, "a step cannot be zero")
    start = b.reshape(start, ())
    count = steps_between(b, start, b.reshape(limit, ()), step)
    b.reserve(most := _most(count))
    return limited(b, b.with_constant(tf.AddV2, start, np.arange(most) * step), count)


def counted_slice(
    b: tf.Builder, value: Value, axis: int, start: Value, end: Value, step: int
) -> Value:
    """Python's `start:end:step`."""
    require(step, "a step cannot be zero")
    length = true_lengths(b, value)[axis]
    first, count = slice_span(b, length, as_count(b, start), as_count(b, end), step)
    if (known := constant_value(first := settled(b, first))) is not None and step > 0:
        taken = b.slice(value, {axis: slice(int(known), int(known) + _most(count) * step, step)})
    else:
        places = b.with_constant(tf.AddV2, first, np.arange(_most(count)) * step)
        taken = b.gather(value, places, axis)
    return _cut(b, taken, count, axis)


def counted_parts(b: tf.Builder, value: Value, sizes: Value, axis: int) -> list[Value]:
    """A split, in which a size of -1 takes the rest."""
    counts = [settled(b, as_count(b, size)) for size in b.unstack(sizes, 0)]
    rest = b(tf.Sub(true_lengths(b, value)[axis], b.with_constant(tf.AddV2, _sum(b, counts), 1)))
    parts, start = [], b.constant(0, I32)
    for count in counts:
        end = b(tf.AddV2(start, rest if constant_value(count) == -1 else count))
        parts.append(counted_slice(b, value, axis, start, end, 1))
        start = end
    return parts


def joined(b: tf.Builder, values: Sequence[Value], axis: int) -> Value:
    """A concatenation, in which each part follows the real slices of the one before."""
    whole, lengths = b.concat(values, axis), Lengths(b)
    parts, axis = [value for value in values if type_of(value).size], positive(axis, whole)
    found = [lengths.of(part).get(axis) for part in parts]
    if not any(found[:-1]) or any(map(is_lost, filter(None, found))):
        return whole
    sizes = [shape_of(part)[axis] for part in parts]
    counts = [count or b.constant(size, I32) for count, size in zip(found, sizes, strict=True)]
    flags = [
        b.with_constant(tf.Greater, n, np.arange(size))
        for n, size in zip(counts, sizes, strict=True)
    ]
    total = _sum(b, counts)
    places = b(tf.TopKV2(b.concat(flags, 0), _most(total)))
    return b(Padded(b.gather(whole, places, axis), total, axis, True))


def moves_border(value: Value, widths: Value) -> bool:
    """Whether counts may have a say in where a pad's filling lies."""
    return is_counted(widths) or (constant_value(widths) is not None and follows_padding(value))


def bordered(b: tf.Builder, value: Value, widths: Value, fill: float) -> Value:
    """Constant padding, with a row of two widths for each axis. Negative ones crop."""
    rank, own = type_of(value).rank, Lengths(b).of(value)
    sides = [b.unstack(row, 0) for row in b.unstack(b.reshape(widths, (rank, 2)), 0)]
    fixed = np.zeros((2, rank), np.int64)
    for axis, pair in enumerate(sides):
        before, after = (settled(b, width) for width in pair)
        is_at_end = axis in own and constant_value(after) != 0 and not is_lost(own[axis])
        if is_at_end or is_counted(before, after):
            value = _bordered_along(b, value, axis, as_count(b, before), as_count(b, after), fill)
        else:
            fixed[:, axis] = _most(before), _most(after)
    return b.pad(value, fixed[0].tolist(), fixed[1].tolist(), fill)


def either(b: tf.Builder, condition: Value, chosen: Value, otherwise: Value) -> Value:
    """The result of one of two branches, both of which have run."""
    if chosen is otherwise:
        return chosen
    types = type_of(otherwise), type_of(chosen)
    if types[0].rank != types[1].rank or types[0].element != types[1].element:
        raise CompileError(
            f"its branches give {types[1]} and {types[0]} and a count chooses, "
            "which is not supported; give them one rank and type"
        )
    shape = tuple(map(max, types[0].shape, types[1].shape))
    index = b(tf.Cast(b(tf.Cast(b.reshape(condition, ()), BOOL)), I32))

    def grown(value: Value) -> Value:
        if not type_of(value).size:
            return b.broadcast(b.constant(0, type_of(value).element), shape)
        return b.pad(value, [0] * len(shape), np.subtract(shape, shape_of(value)).tolist())

    result = b.gather(b.stack([grown(otherwise), grown(chosen)], 0), index, 0)
    for axis, pair in enumerate(
        zip(*(true_lengths(b, v) for v in (otherwise, chosen)), strict=True)
    ):
        if any(constant_value(length) != shape[axis] for length in pair):
            result = b(Padded(result, b.gather(b.stack(pair, 0), index, 0), axis, True))
    return result


def _bordered_along(
    b: tf.Builder, value: Value, axis: int, before: Value, after: Value, fill: float
) -> Value:
    rows = outcomes(before)
    require(
        rows is not None and rows.min() >= 0,
        "cropping the start of a padded result is not supported here; use a slice",
    )
    shape, length = shape_of(value), true_lengths(b, value)[axis]
    total = _sum(b, [before, length, after])
    ranks = b(tf.Sub(b.constant(np.arange(_most(total)), I32), before))
    # The slice after the last holds the filling.
    one_more = [int(i == axis) for i in range(len(shape))]
    is_inside = b(
        tf.LogicalAnd(b.with_constant(tf.GreaterEqual, ranks, 0), b(tf.Less(ranks, length)))
    )
    places = b(tf.SelectV2(is_inside, ranks, b.constant(shape[axis], I32)))
    return _cut(
        b, b.gather(b.pad(value, [0] * len(shape), one_more, fill), places, axis), total, axis
    )


def _cut(b: tf.Builder, value: Value, count: Value, axis: int) -> Value:
    return b(Padded(value, count, axis, True)) if type_of(value).size else value


def _sum(b: tf.Builder, counts: Sequence[Value]) -> Value:
    return reduce(lambda x, y: b(tf.AddV2(x, y)), counts)


def _most(count: Value) -> int:
    if (most := largest(count)) is None:
        raise CompileError("a length that depends on data is not supported; make it a constant")
    return int(most.item())
