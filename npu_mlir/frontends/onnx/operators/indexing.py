"""Gathers and scatters. With constant indices, each is worked out on the elements' positions."""

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import I64, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array

TABLE = Table()
_CONSTANT_INDICES = "constant indices"


@TABLE.add("Gather", keeps_scale=True)
def gather(call: Call) -> Value:
    b, value, axis = call.b, call[0], positive(call.get("axis", 0), call[0])
    if (indices := constant_value(call[1])) is None:
        return b.gather(value, call[1], axis)
    shape = shape_of(value)
    picked = np.arange(shape[axis])[indices.ravel()]
    return b.reshape(
        _take(b, value, picked, axis), shape[:axis] + indices.shape + shape[axis + 1 :]
    )


@TABLE.add("GatherElements", limits=_CONSTANT_INDICES, keeps_scale=True)
def gather_elements(call: Call) -> Value:
    return _pick(call.b, call[0], _positions(call[0])[_element_index(call)])


@TABLE.add("GatherND", limits=_CONSTANT_INDICES, keeps_scale=True)
def gather_nd(call: Call) -> Value:
    indices = call.known(1, "indices")
    batches = np.indices(indices.shape[:-1], sparse=True)[: call.get("batch_dims", 0)]
    return _pick(call.b, call[0], _positions(call[0])[(*batches, *np.moveaxis(indices, -1, 0))])


@TABLE.add("Compress", limits="constant condition", keeps_scale=True)
def compress(call: Call) -> Value:
    value = call[0] if "axis" in call.attributes else call.b.reshape(call[0], [-1])
    return call.b.gather(value, np.flatnonzero(call.known(1, "condition")), call.get("axis", 0))


@TABLE.add("ReverseSequence", limits="constant lengths", keeps_scale=True)
def reverse_sequence(call: Call) -> Value:
    positions = _positions(call[0])
    rows = np.moveaxis(positions, (call.get("batch_axis", 1), call.get("time_axis", 0)), (0, 1))
    for row, length in zip(rows, call.known(1, "sequence_lens"), strict=True):
        row[:length] = row[:length][::-1]
    return _pick(call.b, call[0], positions)


@TABLE.add("ScatterND", limits="constant indices, no reduction", keeps_scale=True)
def scatter_nd(call: Call) -> Value:
    return _scatter(call, tuple(np.moveaxis(call.known(1, "indices"), -1, 0)))


@TABLE.add("ScatterElements", "Scatter", limits="constant indices, no reduction", keeps_scale=True)
def scatter_elements(call: Call) -> Value:
    return _scatter(call, _element_index(call))


@TABLE.add("Trilu", limits="constant diagonal")
def triangle(call: Call) -> Value:
    b, (diagonal,) = call.b, call.numbers("k", 1) or [0]
    keep = np.triu if call.get("upper", 1) else np.tril
    mask = b.constant(keep(np.ones(shape_of(call[0])[-2:], bool), diagonal))
    return b(tf.SelectV2(mask, call[0], b.constant(0, type_of(call[0]).element)))


@TABLE.add("OneHot", limits="constant depth and values")
def one_hot(call: Call) -> Value:
    b, depth = call.b, int(call.known(1, "depth").item())
    b.reserve(2, depth)
    indices = b.expand_dims(b(tf.Cast(call[0], I64)), [-1])
    forward, backward = (
        b.with_constant(tf.Equal, indices, np.arange(depth) - n) for n in (0, depth)
    )
    off, on = map(b.constant, call.known(2, "values"))
    rows = b(tf.SelectV2(b(tf.LogicalOr(forward, backward)), on, off))
    return b.move_axis(rows, -1, call.get("axis", -1))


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
    call.choice("reduction", "none")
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
