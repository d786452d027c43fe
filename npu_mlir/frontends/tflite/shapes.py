"""Operators that move elements, and those that compute shapes, which fold to constants."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.dialects.rules import broadcast_shape
from npu_mlir.frontends import composites, extents, indexing, slicing
from npu_mlir.frontends.counts import is_counted
from npu_mlir.frontends.lengths import broadcast_lengths, true_shape
from npu_mlir.frontends.padding import sliced
from npu_mlir.frontends.tflite.call import Call, Converter
from npu_mlir.ir.limits import check_range
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import Value, shape_of, type_of

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def _constant(call: Call, values: ArrayLike) -> Value:
    return call.b.constant(values, call.result_dtype)


def _reshape(call: Call) -> Value:
    operand = call.optional(1)
    if operand is not None and type_of(operand).rank == 1:
        return call.b.reshape(call[0], call.extents(1))
    shape = call.options["new_shape"] or call.result.shape
    return call.b.reshape(call[0], () if shape == [0] else shape)  # old files spell a scalar so


def _slice(call: Call) -> Value:
    if any(constant_value(call[index]) is None for index in (1, 2)):
        return slicing.slice_box(call.b, *call.values)
    spans = enumerate(zip(call.ints(1), call.ints(2), strict=True))
    return call.b.slice(call[0], {i: slice(at, None if n < 0 else at + n) for i, (at, n) in spans})


def _strided_slice(call: Call) -> Value:
    b, value, options = call.b, call[0], call.options
    strides = call.ints(3)
    masks, is_offset = {name: options[name] for name in _MASKS}, options["offset"]

    def marked(mask: str, index: int) -> bool:
        return bool(masks[f"{mask}_mask"] >> index & 1)

    added = sum(marked("new_axis", index) for index in range(len(strides)))
    skipped = type_of(value).rank + added - len(strides)
    axis, slices, dropped = 0, {}, []
    for index, stride in enumerate(strides):
        if marked("ellipsis", index):
            axis += skipped + 1
            continue
        if marked("new_axis", index):
            value, axis = b.expand_dims(value, [axis]), axis + 1
            continue
        length, dtype = shape_of(value)[axis], type_of(call[1]).dtype
        start, end = (slicing.element(b, call[operand], index) for operand in (1, 2))
        end = b(tf.AddV2(end, start)) if is_offset else end
        start = b.constant(-(stride < 0), dtype) if marked("begin", index) else start
        end = b.constant(length if stride > 0 else ~length, dtype) if marked("end", index) else end
        first, last = constant_value(start), constant_value(end)
        if marked("shrink_axis", index):
            dropped.append(axis)
            if first is None:
                value = b.gather(value, b.reshape(start, [1]), axis)
            else:
                slices[axis] = slice(int(first), int(first) + 1 or None)
        elif first is None or last is None:
            value = slicing.slice_between(b, value, axis, start, end, stride)
        else:
            slices[axis] = slice(int(first), int(last), stride)
        axis += 1
    return b.squeeze(sliced(b, value, slices), dropped)


def _split(call: Call) -> Sequence[Value]:
    axis, count = call.integer(0), len(call.node.outputs)
    return call.b.split(call[1], [shape_of(call[1])[axis] // count] * count, axis)


def _split_unevenly(call: Call) -> Sequence[Value]:
    if is_counted(call[1]):
        return extents.counted_parts(call.b, call[0], call[1], positive(call.integer(2), call[0]))
    axis, lengths = call.integer(2), call.ints(1)
    rest = shape_of(call[0])[axis] - sum(n for n in lengths if n > 0)
    return call.b.split(call[0], [rest if n < 0 else n for n in lengths], axis)


def _pad(call: Call) -> Value:
    value = 0.0 if call.optional(2) is None else call.array(2).item()
    if extents.moves_border(call[0], call[1]):
        return extents.bordered(call.b, call[0], call[1], value)
    widths = call.ints(1)
    return call.b.pad(call[0], widths[::2], widths[1::2], value)


def _mirror_pad(call: Call) -> Value:
    widths, mode = call.ints(1), call.choice("mode", "MirrorPadMode", "REFLECT", "SYMMETRIC")
    return call.b.pad_from_inside(
        call[0], widths[::2], widths[1::2], "reflect" if mode == "REFLECT" else "symmetric"
    )


def _gather(call: Call) -> Value:
    b, table, indices = call.b, call[0], call[1]
    axis, shared = positive(call.options["axis"], table), call.options["batch_dims"]
    return indexing.gather_batches(
        b, table, indices, axis, shared + type_of(indices).rank * (shared < 0)
    )


def _update_slice(call: Call) -> Value:
    if constant_value(call[2]) is None:
        return slicing.update_from(call.b, call[0], call[2], call[1])
    b, whole, starts = call.b, call[0], call.ints(2)

    def patched(base: Value, axis: int) -> Value:
        if axis == len(starts):
            return call[1]
        length, total = shape_of(call[1])[axis], shape_of(base)[axis]
        start = min(max(starts[axis], 0), total - length)
        before, old, after = b.split(base, [start, length, total - start - length], axis)
        return b.concat([before, patched(old, axis + 1), after], axis)

    return patched(whole, 0)


def _one_hot(call: Call) -> Value:
    axis = call.options["axis"]
    rows = composites.one_hot(call.b, call[0], call.extents(1)[0], call[2], call[3], axis)
    return extents.limited(call.b, rows, call[1], axis)


def _broadcast_shape(call: Call) -> Value:
    if is_counted(*call.values):
        return broadcast_lengths(call.b, call[0], call[1])
    return _constant(call, broadcast_shape(tuple(call.ints(0)), tuple(call.ints(1))))


def _range(call: Call) -> Value:
    if is_counted(call[0], call[1]):
        return extents.counted_range(call.b, call[0], call[1], call.array(2).item())
    start, limit, step = (call.array(index).item() for index in range(3))
    check_range(start, limit, step)
    return _constant(call, np.arange(start, limit, step))


SHAPES: dict[str, Converter] = {
    "BATCH_TO_SPACE_ND": lambda c: composites.batch_to_space(c.b, c[0], c.ints(1), c.ints(2)),
    "BROADCAST_ARGS": _broadcast_shape,
    "BROADCAST_TO": lambda c: extents.shaped(c.b, c.b.broadcast(c[0], c.extents(1)), c[1]),
    "CONCATENATION": lambda c: c.activate(extents.joined(c.b, c.values, c.options["axis"])),
    "DEPTH_TO_SPACE": lambda c: c.b.depth_to_space(c[0], *[c.options["block_size"]] * 2),
    "DYNAMIC_UPDATE_SLICE": _update_slice,
    "EMBEDDING_LOOKUP": lambda c: c.b.gather(c[1], c[0], 0),
    "EXPAND_DIMS": lambda c: c.b.expand_dims(c[0], c.ints(1)),
    "FILL": lambda c: extents.shaped(c.b, c.b.broadcast(c[1], c.extents(0)), c[0]),
    "GATHER": _gather,
    "GATHER_ND": lambda c: indexing.gather_points(c.b, c[0], c[1]),
    "MIRROR_PAD": _mirror_pad,
    "ONE_HOT": _one_hot,
    "PACK": lambda c: c.b.stack(c.values, c.options["axis"]),
    "PAD": _pad,
    "PADV2": _pad,
    "RANGE": _range,
    "RANK": lambda c: _constant(c, type_of(c[0]).rank),
    "RESHAPE": _reshape,
    "REVERSE_V2": lambda c: sliced(c.b, c[0], dict.fromkeys(c.ints(1), slice(None, None, -1))),
    "SHAPE": lambda c: true_shape(c.b, c[0], c.result_dtype),
    "SLICE": _slice,
    "SPACE_TO_BATCH_ND": lambda c: composites.space_to_batch(c.b, c[0], c.ints(1), c.ints(2)),
    "SPACE_TO_DEPTH": lambda c: c.b.space_to_depth(c[0], *[c.options["block_size"]] * 2),
    "SPLIT": _split,
    "SPLIT_V": _split_unevenly,
    "SQUEEZE": lambda c: c.b.squeeze(c[0], c.options["squeeze_dims"] or None),
    "STRIDED_SLICE": _strided_slice,
    "TILE": lambda c: extents.tiled(c.b, c[0], c[1], c.extents(1)),
    "TRANSPOSE": lambda c: c.b.transpose(c[0], c.ints(1)),
    "UNPACK": lambda c: c.b.unstack(c[0], c.options["axis"]),
    "ZEROS_LIKE": lambda c: extents.like(c.b, _constant(c, np.zeros(shape_of(c[0]))), c[0]),
}
