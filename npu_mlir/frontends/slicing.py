"""Slices and updates at positions that data gives."""

from collections import Counter

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.counts import is_counted, settled
from npu_mlir.frontends.extents import counted_slice
from npu_mlir.frontends.indexing import from_start
from npu_mlir.frontends.padding import padded, sliced
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import I32, Value, shape_of, type_of


def slice_from(b: tf.Builder, value: Value, axis: int, start: Value, size: int) -> Value:
    """It is moved inside if it would stick out."""
    return b.gather(value, _span(b, start, size, shape_of(value)[axis]), axis)


def slice_between(
    b: tf.Builder, value: Value, axis: int, start: Value, end: Value, step: int
) -> Value:
    """Python's `start:end:step`, of a fixed length, or between bounds that counts give."""
    length, first, last = shape_of(value)[axis], constant_value(start), constant_value(end)
    if first is not None and last is not None:
        return sliced(b, value, {axis: slice(int(first), int(last), step)})
    if is_counted(start, end):
        return counted_slice(b, value, axis, start, end, step)
    if (size := _difference(end, start)) is not None and step > 0:
        taken = slice_from(b, value, axis, from_start(b, start, length), min(max(size, 0), length))
        return b.slice(taken, {axis: slice(None, None, step)})
    sources = reachable([end], lambda source: getattr(source.owner, "operands", ()))
    if first == 0 and step == 1 and any(isinstance(v.owner, tf.NonMaxSuppression) for v in sources):
        return padded(b, value, b.clamp(end, 0, length), axis)
    raise CompileError(
        f"a length that depends on data is not supported along axis {axis}; "
        "take a fixed number of elements from the start, or mask the rest"
    )


def slice_box(b: tf.Builder, value: Value, begin: Value, size: Value) -> Value:
    """TensorFlow's `slice`, in which a size of -1 takes the rest."""
    for axis, length in enumerate(shape_of(value)):
        start, count = element(b, begin, axis), element(b, size, axis)
        is_rest = constant_value(count) == -1
        end = b.constant(length, type_of(start).dtype) if is_rest else b(tf.AddV2(count, start))
        if is_counted(count):
            rest = b.constant(length, type_of(start).dtype)
            end = b(tf.SelectV2(b.with_constant(tf.Less, count, 0), rest, end))
        value = slice_between(b, value, axis, start, end, 1)
    return value


def update_from(b: tf.Builder, value: Value, starts: Value, update: Value) -> Value:
    """The value with a box replaced, which is moved inside if it would stick out."""
    shape, sizes = shape_of(value), shape_of(update)
    require(
        type_of(starts).size == len(sizes) == len(shape),
        f"{type_of(update)} does not fit {type_of(value)}",
    )
    if not (partial := [axis for axis, n in enumerate(shape) if sizes[axis] != n]):
        return update
    first, end = partial[0], partial[-1] + 1
    offsets = b.constant(0, I32)
    for axis in range(first, end):
        outer = b.expand_dims(b.with_constant(tf.Mul, offsets, shape[axis]), [-1])
        offsets = b(tf.AddV2(outer, _span(b, element(b, starts, axis), sizes[axis], shape[axis])))
    merged = b.reshape(value, (*shape[:first], -1, *shape[end:]))
    return b.reshape(b.scatter(merged, offsets, update, first), shape)


def _difference(end: Value, start: Value) -> int | None:
    """How far one scalar lies beyond another, if data has no say in it."""
    terms = Counter[object]()
    pending = [(end, 0, 1), (start, 0, -1)]
    while pending:
        value, at, factor = pending.pop()
        op, known = value.owner, constant_value(value)
        if known is not None:
            terms[None] += factor * int(known.flat[at])
        elif (
            isinstance(op, tf.Mul)
            and (gain := constant_value(op.rhs)) is not None
            and gain.size == 1
        ):
            pending.append((op.lhs, at, factor * int(gain.item())))
        elif isinstance(op, tf.AddV2 | tf.Sub):
            signs = (1, -1 if isinstance(op, tf.Sub) else 1)
            for operand, sign in zip(op.operands, signs, strict=True):
                pending.append((operand, at % type_of(operand).size, factor * sign))
        elif isinstance(op, tf.Reshape | tf.Cast) and type_of(op.input).is_plain_integer:
            pending.append((op.input, at, factor))
        elif isinstance(op, tf.StridedSlice) and op.type.rank == 1:
            pending.append((op.input, op.ranges[0][at], factor))
        elif isinstance(op, tf.ConcatV2) and op.type.rank == 1:
            places = [(part, n, factor) for part in op.inputs for n in range(type_of(part).size)]
            pending.append(places[at])
        else:
            terms[value, at] += factor
    distance = terms.pop(None, 0)
    return None if any(terms.values()) else distance


def element(b: tf.Builder, vector: Value, index: int) -> Value:
    """One scalar of a vector, which may be constant though the others are not."""
    if isinstance(joined := vector.owner, tf.ConcatV2) and joined.type.rank == 1:
        vector, index = [(v, n) for v in joined.inputs for n in range(type_of(v).size)][index]
    return settled(b, b.reshape(b.slice(b.reshape(vector, [-1]), {0: slice(index, index + 1)}), ()))


def _span(b: tf.Builder, start: Value, size: int, length: int) -> Value:
    require(0 <= size <= length, f"cannot take {size} of {length} elements")
    if size == length:
        return b.constant(np.arange(size), I32)
    first = b(tf.Cast(b.clamp(b.reshape(start, ()), 0, length - size), I32))
    return b.with_constant(tf.AddV2, first, np.arange(size))
