"""Gathers and scatters. With constant indices, each is worked out on the elements' positions."""

import math
from typing import get_args

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.dialects.tf.builder import Reduce
from npu_mlir.frontends import extents, indexing
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.padding import sliced, true_positions
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import I64, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array

TABLE = Table()


@TABLE.add("Gather", keeps_scale=True)
def gather(call: Call) -> Value:
    b, value, axis = call.b, call[0], positive(call.get("axis", 0), call[0])
    if (indices := constant_value(call[1])) is None:
        return b.gather(value, call[1], axis)
    shape = shape_of(value)
    picked = np.arange(shape[axis])[indices.ravel()]
    if picked.size == 1:
        taken = sliced(b, value, {axis: slice(indices.item(), indices.item() + 1 or None)})
    else:
        taken = _take(b, value, picked, axis)
    return b.reshape(taken, shape[:axis] + indices.shape + shape[axis + 1 :])


@TABLE.add("GatherElements", keeps_scale=True)
def gather_elements(call: Call) -> Value:
    if constant_value(call[1]) is None:
        return indexing.take_along(call.b, call[0], call[1], call.get("axis", 0))
    return _pick(call.b, call[0], _positions(call[0])[_element_index(call)])


@TABLE.add("GatherND", keeps_scale=True)
def gather_nd(call: Call) -> Value:
    if (indices := constant_value(call[1])) is None:
        return indexing.gather_points(call.b, call[0], call[1], call.get("batch_dims", 0))
    batches = np.indices(indices.shape[:-1], sparse=True)[: call.get("batch_dims", 0)]
    return _pick(call.b, call[0], _positions(call[0])[(*batches, *np.moveaxis(indices, -1, 0))])


@TABLE.add("TopK", limits="constant k", keeps_scale=True)
def top_k(call: Call) -> list[Value]:
    (k,), least = call.extents("k", 1), not call.get("largest", 1)
    values, indices = indexing.top_k(call.b, call[0], k, call.get("axis", -1), least)
    if count := call.counted(1):
        axis = call.get("axis", -1)
        values, indices = (extents.limited(call.b, v, count, axis) for v in (values, indices))
    return [values, call.b(tf.Cast(indices, I64))]


@TABLE.add("NonZero", limits="padded")
def non_zero(call: Call) -> Value:
    return call.b.swap_last(true_positions(call.b, call[0]))


@TABLE.add("Compress", limits="padded", keeps_scale=True)
def compress(call: Call) -> Value:
    b = call.b
    value = call[0] if "axis" in call.attributes else b.reshape(call[0], [-1])
    return b.gather(value, b.reshape(true_positions(b, call[1]), [-1]), call.get("axis", 0))


@TABLE.add("ReverseSequence", limits="constant lengths", keeps_scale=True)
def reverse_sequence(call: Call) -> Value:
    positions = _positions(call[0])
    rows = np.moveaxis(positions, (call.get("batch_axis", 1), call.get("time_axis", 0)), (0, 1))
    for row, length in zip(rows, call.known(1, "sequence_lens"), strict=True):
        row[:length] = row[:length][::-1]
    return _pick(call.b, call[0], positions)


@TABLE.add("ScatterND", keeps_scale=True)
def scatter_nd(call: Call) -> Value:
    reduction = _reduction(call)
    if reduction != "none" or (indices := constant_value(call[1])) is None:
        return indexing.scatter_points(call.b, call[0], call[1], call[2], reduction)
    return _scatter(call, tuple(np.moveaxis(indices, -1, 0)))


@TABLE.add("ScatterElements", "Scatter", keeps_scale=True)
def scatter_elements(call: Call) -> Value:
    reduction = _reduction(call)
    if reduction != "none" or constant_value(call[1]) is None:
        return indexing.put_along(call.b, call[0], call[1], call[2], call.get("axis", 0), reduction)
    return _scatter(call, _element_index(call))


@TABLE.add("TensorScatter", keeps_scale=True)
def update_cache(call: Call) -> Value:
    """Each sequence of a batch has a position of its own."""
    b, shape, axis = call.b, shape_of(call[0]), positive(call.get("axis", -2), call[0])
    starts = b.reshape(call.optional(2) or b.constant(np.zeros(shape[0]), I64), (-1, 1, 1))
    steps = b.with_constant(tf.AddV2, starts, np.arange(shape_of(call[1])[axis]))
    if call.choice("mode", "linear", "circular") == "circular":
        steps = b.with_constant(tf.FloorMod, steps, shape[axis])
    rows = np.arange(math.prod(shape[:axis])).reshape(shape[0], -1, 1)
    coordinates = (
        b.broadcast(v, (*rows.shape[:2], shape_of(steps)[2])) for v in (b.constant(rows), steps)
    )
    cache, points = b.reshape(call[0], (-1, *shape[axis:])), b.stack(list(coordinates), -1)
    return b.reshape(indexing.scatter_points(b, cache, points, call[1]), shape)


@TABLE.add("Trilu", limits="constant diagonal")
def triangle(call: Call) -> Value:
    b, (diagonal,) = call.b, call.numbers("k", 1) or [0]
    keep = np.triu if call.get("upper", 1) else np.tril
    mask = b.constant(keep(np.ones(shape_of(call[0])[-2:], bool), diagonal))
    return b(tf.SelectV2(mask, call[0], b.constant(0, type_of(call[0]).element)))


@TABLE.add("OneHot", limits="constant depth")
def one_hot(call: Call) -> Value:
    b, depth = call.b, int(call.extents("depth", 1)[0])
    b.reserve(2, depth)
    indices = b.expand_dims(b(tf.Cast(call[0], I64)), [-1])
    if count := call.counted(1):  # negative indices count from the true depth
        wrapped = b(tf.AddV2(indices, b(tf.Cast(b.reshape(count, ()), I64))))
        indices = b(tf.SelectV2(b.with_constant(tf.Less, indices, 0), wrapped, indices))
    forward, backward = (
        b.with_constant(tf.Equal, indices, np.arange(depth) - n) for n in (0, depth)
    )
    off, on = b.unstack(call[2], 0)
    rows = b(tf.SelectV2(b(tf.LogicalOr(forward, backward)), on, off))
    return b.move_axis(extents.limited(b, rows, call[1], -1), -1, call.get("axis", -1))


def _reduction(call: Call) -> Reduce:
    reduction: Reduce = call.choice("reduction", *get_args(Reduce))
    require(not call.grid or reduction not in ("add", "mul"), "merging int8 is not supported")
    return reduction


def _positions(value: Value) -> Array:
    return np.arange(type_of(value).size).reshape(shape_of(value))


def _element_index(call: Call) -> tuple[Array, ...]:
    indices = call.known(1, "indices")
    require(indices.ndim == type_of(call[0]).rank, "the indices and the data differ in rank")
    index: list[Array] = list(np.indices(indices.shape, sparse=True))
    index[call.get("axis", 0)] = indices
    return tuple(index)


def _take(b: tf.Builder, value: Value, indices: Array, axis: int) -> Value:
    """Evenly spaced indices need no table."""
    steps = set(np.diff(indices).tolist()) or {1}
    if indices.size and len(steps) == 1 and (step := steps.pop()) > 0:
        return b.slice(value, {axis: slice(int(indices[0]), int(indices[-1]) + 1, step)})
    return b.gather(value, indices, axis)


def _pick(b: tf.Builder, value: Value, positions: Array) -> Value:
    return b.reshape(_take(b, b.reshape(value, [-1]), positions.ravel(), 0), positions.shape)


def _scatter(call: Call, index: tuple[Array, ...]) -> Value:
    b, data, updates = call.b, call[0], call[2]
    if not type_of(updates).size:
        return data
    sources = np.full(shape_of(data), -1)
    sources[index] = _positions(updates)
    box = [slice(int(hits.min()), int(hits.max()) + 1) for hits in np.nonzero(sources >= 0)]
    block = sources[tuple(box)]
    if block.min() >= 0:
        return _paste(b, data, _pick(b, updates, block), box)
    both = b.concat([b.reshape(updates, [-1]), b.reshape(data, [-1])], 0)
    return _pick(b, both, np.where(sources < 0, _positions(data) + type_of(updates).size, sources))


def _paste(b: tf.Builder, data: Value, block: Value, box: list[slice]) -> Value:
    """`data[box] = block`, grown outward one axis at a time."""
    for axis in reversed(range(len(box))):
        outer = dict(enumerate(box[:axis]))
        before = b.slice(data, outer | {axis: slice(box[axis].start)})
        after = b.slice(data, outer | {axis: slice(box[axis].stop, None)})
        block = b.concat([before, block, after], axis)
    return block
