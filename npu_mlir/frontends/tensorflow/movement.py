"""Ops that move elements."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from xdsl.ir import OpResult

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends import composites, extents, indexing, slicing
from npu_mlir.frontends.counts import is_counted
from npu_mlir.frontends.padding import sliced
from npu_mlir.frontends.tensorflow.call import Call, Operand, converts
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import Value, shape_of, type_of

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@converts("Identity", "IdentityN", "Snapshot", "StopGradient", "PreventGradient", "DeepCopy")
@converts("PlaceholderWithDefault", "CheckNumerics", "CheckNumericsV2", "EnsureShape", "Print")
@converts("ReadVariableOp", "GuaranteeConst", "NoOp")
def identity(b: tf.Builder, call: Call) -> Sequence[Operand]:
    return call.operands


@converts("Reshape")
def reshape(b: tf.Builder, call: Call) -> Value:
    return b.reshape(call[0], call.extents(1))


@converts("Squeeze")
def squeeze(b: tf.Builder, call: Call) -> Value:
    return b.squeeze(call[0], call.attribute("squeeze_dims", None) or None)


@converts("ExpandDims")
def expand_dims(b: tf.Builder, call: Call) -> Value:
    return b.expand_dims(call[0], call.integers(1))


@converts("Transpose")
def transpose(b: tf.Builder, call: Call) -> Value:
    return b.transpose(call[0], call.integers(1))


@converts("Fill")
def fill(b: tf.Builder, call: Call) -> Value:
    return extents.shaped(b, b.broadcast(call[1], call.extents(0)), call[0])


@converts("BroadcastTo")
def broadcast(b: tf.Builder, call: Call) -> Value:
    return extents.shaped(b, b.broadcast(call[0], call.extents(1)), call[1])


@converts("Tile")
def tile(b: tf.Builder, call: Call) -> Value:
    return extents.tiled(b, call[0], call[1], call.extents(1))


@converts("ConcatV2", "Concat")
def concat(b: tf.Builder, call: Call) -> Value:
    if call.node.kind == "Concat":
        return extents.joined(b, call.tensors[1:], call.integer(0))
    return extents.joined(b, call.tensors[:-1], call.integer(-1))


@converts("Pack")
def pack(b: tf.Builder, call: Call) -> Value:
    return b.stack(call.tensors, call.attribute("axis", 0))


@converts("Unpack")
def unpack(b: tf.Builder, call: Call) -> list[Value]:
    return b.unstack(call[0], call.attribute("axis", 0))


@converts("Split")
def split(b: tf.Builder, call: Call) -> list[Value]:
    axis, count = positive(call.integer(0), call[1]), call.attribute("num_split")
    return b.split(call[1], [shape_of(call[1])[axis] // count] * count, axis)


@converts("SplitV")
def split_unevenly(b: tf.Builder, call: Call) -> list[Value]:
    if is_counted(call[1]):
        return extents.counted_parts(b, call[0], call[1], positive(call.integer(2), call[0]))
    axis, lengths = positive(call.integer(2), call[0]), call.integers(1)
    rest = shape_of(call[0])[axis] - sum(lengths) - 1
    return b.split(call[0], [rest if length == -1 else length for length in lengths], axis)


@converts("Slice")
def plain_slice(b: tf.Builder, call: Call) -> Value:
    if any(constant_value(call[index]) is None for index in (1, 2)):
        return slicing.slice_box(b, *call.tensors)
    spans = list(zip(call.integers(1), call.integers(2), shape_of(call[0]), strict=True))
    fits = all(0 <= start <= length - max(size, 0) for start, size, length in spans)
    require(fits, f"cannot take {call.integers(2)} at {call.integers(1)} of {type_of(call[0])}")
    slices = (slice(start, None if size < 0 else start + size) for start, size, _ in spans)
    return b.slice(call[0], dict(enumerate(slices)))


@converts("StridedSlice")
def strided_slice(b: tf.Builder, call: Call) -> Value:
    """Python's indexing. An index or the start of a fixed length may be computed."""

    masks = {name: call.attribute(name, 0) for name in _MASKS}

    def flagged(mask: str, entry: int) -> bool:
        return bool(masks[f"{mask}_mask"] >> entry & 1)

    def bounds(entry: int, length: int) -> Iterator[Value]:
        ends = (0, length) if strides[entry] > 0 else (-1, -length - 1)
        for operand, mask, end in zip((1, 2), ("begin", "end"), ends, strict=True):
            given = slicing.element(b, call[operand], entry)
            yield b.constant(end, type_of(given).dtype) if flagged(mask, entry) else given

    value, strides = call[0], call.integers(3)
    added = [i for i in range(len(strides)) if flagged("new_axis", i) > flagged("ellipsis", i)]
    skipped = type_of(value).rank - (len(strides) - len(added) - 1)
    slices: dict[int, slice] = {}
    computed: dict[int, Value] = {}
    layout: list[int | None] = []  # the axes of the result; None is a new one
    axis = 0
    for entry, stride in enumerate(strides):
        if flagged("ellipsis", entry):
            layout += range(axis, axis := axis + skipped)
            continue
        if entry in added:
            layout.append(None)
            continue
        if not flagged("shrink_axis", entry):
            start, end = bounds(entry, shape_of(value)[axis])
            first, last = constant_value(start), constant_value(end)
            if first is None or last is None:
                value = slicing.slice_between(b, value, axis, start, end, stride)
            else:
                slices[axis] = slice(int(first), int(last), stride)
            layout.append(axis)
        elif (known := constant_value(index := slicing.element(b, call[1], entry))) is not None:
            slices[axis] = slice(int(known), int(known) + 1 or None)
        else:
            computed[axis] = index
        axis += 1
    value = sliced(b, value, slices)
    shape = shape_of(value)
    for picked in sorted(computed, reverse=True):
        value = b.gather(value, computed[picked], picked)
    return b.reshape(value, [*(1 if i is None else shape[i] for i in layout), *shape[axis:]])


@converts("ReverseV2")
def reverse(b: tf.Builder, call: Call) -> Value:
    return sliced(b, call[0], {axis: slice(None, None, -1) for axis in call.integers(1)})


@converts("ReverseSequence")
def reverse_sequence(b: tf.Builder, call: Call) -> Value:
    time, batch = call.attribute("seq_dim"), call.attribute("batch_dim", 0)
    lengths, steps = call.integers(1), range(shape_of(call[0])[time])
    rows = zip(b.split(call[0], [1] * len(lengths), batch), lengths, strict=True)
    return b.concat([b.gather(row, [*steps[:n][::-1], *steps[n:]], time) for row, n in rows], batch)


@converts("Roll")
def roll(b: tf.Builder, call: Call) -> Value:
    value = call[0]
    for shift, axis in zip(call.integers(1), call.integers(2), strict=True):
        length = shape_of(value)[axis]
        parts = b.split(value, [length - shift % length, shift % length], axis)
        value = b.concat(parts[::-1], axis)
    return value


@converts("Pad", "PadV2")
def pad(b: tf.Builder, call: Call) -> Value:
    value = call.array(2).item() if call.node.kind == "PadV2" else 0.0
    if extents.moves_border(call[0], call[1]):
        return extents.bordered(b, call[0], call[1], value)
    before, after = call.array(1).T.tolist()
    return b.pad(call[0], before, after, value)


@converts("MirrorPad")
def mirror_pad(b: tf.Builder, call: Call) -> Value:
    before, after = call.array(1).T.tolist()
    mode: Literal["reflect", "symmetric"]
    mode = "reflect" if call.choice("mode", "REFLECT", "SYMMETRIC") == "REFLECT" else "symmetric"
    return b.pad_from_inside(call[0], before, after, mode)


@converts("Gather", "GatherV2", "ResourceGather")
def gather(b: tf.Builder, call: Call) -> Value:
    batch_axes = call.attribute("batch_dims", 0)
    batch_axes += type_of(call[1]).rank if batch_axes < 0 else 0
    axis = positive(call.integer(2), call[0]) if call.node.kind == "GatherV2" else batch_axes
    indices = _unwrapped(call[1], shape_of(call[0])[axis])
    return indexing.gather_batches(b, call[0], indices, axis, batch_axes)


def _unwrapped(indices: Value, length: int) -> Value:
    """Keras 3 gathers at `where(i < 0, i + length, i)`, which a gather does by itself."""
    match indices.owner:
        case tf.SelectV2(
            condition=OpResult(op=tf.Less(lhs=OpResult(op=tf.Cast() as cast)) as less),
            chosen=OpResult(op=tf.AddV2() as add),
            otherwise=plain,
        ) if cast.input is add.lhs is plain and plain.type == indices.type:
            if np.all(constant_value(less.rhs) == 0) and np.all(constant_value(add.rhs) == length):
                return plain
    return indices


@converts("GatherNd")
def gather_points(b: tf.Builder, call: Call) -> Value:
    call.choice("bad_indices_policy", "", "DEFAULT", "ERROR")
    return indexing.gather_points(b, call[0], call[1])


@converts("OneHot")
def one_hot(b: tf.Builder, call: Call) -> Value:
    axis = call.attribute("axis", -1)
    rows = composites.one_hot(b, call[0], call.extents(1)[0], call[2], call[3], axis)
    return extents.limited(b, rows, call[1], axis)


@converts("MatrixBandPart")
def band(b: tf.Builder, call: Call) -> Value:
    rows, columns = np.indices(shape_of(call[0])[-2:])
    below, above = (np.inf if call.integer(i) < 0 else call.integer(i) for i in (1, 2))
    inside = b.constant((rows - columns <= below) & (columns - rows <= above))
    return b(tf.SelectV2(inside, call[0], b.constant(0, type_of(call[0]).element)))


@converts("SpaceToBatchND", "SpaceToBatch")
def space_to_batch(b: tf.Builder, call: Call) -> Value:
    return composites.space_to_batch(b, call[0], _block(call), call.integers(-1))


@converts("BatchToSpaceND", "BatchToSpace")
def batch_to_space(b: tf.Builder, call: Call) -> Value:
    return composites.batch_to_space(b, call[0], _block(call), call.integers(-1))


def _block(call: Call) -> list[int]:
    return call.integers(1) if call.node.kind.endswith("ND") else [call.attribute("block_size")] * 2
