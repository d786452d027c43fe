"""Operators that reshape, cut, join and pad."""

import math

import numpy as np

from npu_mlir.dialects.movement import positive
from npu_mlir.frontends import extents, slicing
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.padding import sliced
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import I64, Value, shape_of, type_of

TABLE = Table()


@TABLE.add("Identity", keeps_scale=True)
def identity(call: Call) -> Value:
    return call[0]


@TABLE.add("Reshape", limits="constant shape", keeps_scale=True)
def reshape(call: Call) -> Value:
    shape = call.extents("shape", 1)
    if not call.get("allowzero", 0):
        shape = [length or shape_of(call[0])[axis] for axis, length in enumerate(shape)]
    return call.b.reshape(call[0], shape)


@TABLE.add("Flatten", keeps_scale=True)
def flatten(call: Call) -> Value:
    shape, axis = shape_of(call[0]), call.get("axis", 1)
    require(abs(axis) <= len(shape), f"{list(shape)} has no axis {axis}")
    return call.b.reshape(call[0], (math.prod(shape[:axis]), math.prod(shape[axis:])))


@TABLE.add("Squeeze", limits="constant axes", keeps_scale=True)
def squeeze(call: Call) -> Value:
    return call.b.squeeze(call[0], call.numbers("axes", 1) or None)


@TABLE.add("Unsqueeze", limits="constant axes", keeps_scale=True)
def unsqueeze(call: Call) -> Value:
    return call.b.expand_dims(call[0], call.need_numbers("axes", 1))


@TABLE.add("Transpose", keeps_scale=True)
def transpose(call: Call) -> Value:
    return call.b.transpose(call[0], call.get("perm", range(type_of(call[0]).rank)[::-1]))


@TABLE.add("Expand", limits="constant shape", keeps_scale=True)
def expand(call: Call) -> Value:
    shape = np.broadcast_shapes(shape_of(call[0]), tuple(call.extents("shape", 1)))
    return extents.shaped(call.b, call.b.broadcast(call[0], shape), call[1])


@TABLE.add("Tile", limits="constant repeats", keeps_scale=True)
def tile(call: Call) -> Value:
    return extents.tiled(call.b, call[0], call[1], call.extents("repeats", 1))


@TABLE.add("Concat", keeps_scale=True)
def concat(call: Call) -> Value:
    return extents.joined(call.b, call.values, call.need("axis"))


@TABLE.add("Split", limits="constant lengths", keeps_scale=True)
def split(call: Call) -> list[Value]:
    axis, count = positive(call.get("axis", 0), call[0]), len(call.outputs)
    if sizes := call.counted(1):
        return extents.counted_parts(call.b, call[0], sizes, axis)
    total = shape_of(call[0])[axis]
    each = -(-total // count)
    even = [each] * (count - 1) + [total - each * (count - 1)]
    return call.b.split(call[0], call.numbers("split", 1) or even, axis)


@TABLE.add("Slice", limits="constant axes, steps and length", keeps_scale=True)
def strided_slice(call: Call) -> Value:
    if any(value and constant_value(value) is None for value in map(call.optional, (1, 2))):
        return _slice_from_data(call)
    starts, ends = call.need_numbers("starts", 1), call.need_numbers("ends", 2)
    axes = call.numbers("axes", 3) or range(len(starts))
    steps = call.numbers("steps", 4) or [1] * len(starts)
    slices = {}
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        first = -shape_of(call[0])[positive(axis, call[0])]  # Python would start before it
        slices[axis] = slice(max(start, first), end, step)
    return sliced(call.b, call[0], slices)


def _slice_from_data(call: Call) -> Value:
    b, value, count = call.b, call[0], type_of(call[1]).size
    axes, steps = call.numbers("axes", 3) or range(count), call.numbers("steps", 4) or [1] * count
    for index, (axis, step) in enumerate(zip(axes, steps, strict=True)):
        start, end = (slicing.element(b, call[operand], index) for operand in (1, 2))
        value = slicing.slice_between(b, value, positive(axis, value), start, end, step)
    return value


@TABLE.add("Pad", limits="constant pads and value", keeps_scale=True)
def pad(call: Call) -> Value:
    b, value, rank = call.b, call[0], type_of(call[0]).rank
    axes = [positive(axis, value) for axis in call.numbers("axes", 3) or range(rank)]
    mode = call.choice("mode", "constant", "reflect", "edge", "wrap")
    given = call.counted(1) or b.constant(call.need_numbers("pads", 1), I64)
    if mode == "constant" and extents.moves_border(value, given):
        rows = b.pad(b.swap_last(b.reshape(given, (2, len(axes)))), [0, 0], [1, 0])
        order = [axes.index(axis) if axis in axes else -1 for axis in range(rank)]
        return extents.bordered(b, value, b.gather(rows, order, 0), _filling(call))
    widths = np.zeros((2, rank), np.int64)
    widths[:, axes] = np.reshape(call.need_numbers("pads", 1), (2, len(axes)))
    (before, after), crops = np.maximum(widths, 0).tolist(), np.minimum(widths, 0).tolist()
    if mode != "constant":
        return b.pad_from_inside(b.pad(value, *crops), before, after, mode)
    return b.pad(b.pad(value, before, after, _filling(call)), *crops)


def _filling(call: Call) -> float:
    zero = call.grid.dequantize(np.zeros((), call.grid.dtype)) if call.grid else 0
    (fill,) = call.numbers("value", 2) or [zero]
    number: float = np.asarray(fill).item()
    return number


@TABLE.add("DepthToSpace", keeps_scale=True)
def depth_to_space(call: Call) -> Value:
    (batch, _, height, width), n = shape_of(call[0]), call.need("blocksize")
    merged = (batch, -1, height * n, width * n)
    if call.choice("mode", "DCR", "CRD") == "DCR":
        return call.b.shuffle(call[0], (batch, n, n, -1, height, width), (0, 3, 4, 1, 5, 2), merged)
    return call.b.shuffle(call[0], (batch, -1, n, n, height, width), (0, 1, 4, 2, 5, 3), merged)


@TABLE.add("SpaceToDepth", keeps_scale=True)
def space_to_depth(call: Call) -> Value:
    (batch, channels, height, width), n = shape_of(call[0]), call.need("blocksize")
    blocks = (batch, channels, height // n, n, width // n, n)
    depth_last = call.choice("mode", "DCR", "CRD") == "DCR"
    perm = (0, 3, 5, 1, 2, 4) if depth_last else (0, 1, 3, 5, 2, 4)
    return call.b.shuffle(call[0], blocks, perm, (batch, -1, height // n, width // n))
