"""Exact rewrites into forms that more runtimes take. Each format picks the ones that it needs."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Shape, Value, shape_of

MOST_AXES = 4
MOST_JOINED = 10  # TFLite Micro's limit


def undilate_pool(op: npu.Pool, b: npu.Builder) -> Value | None:
    """Also for padding as wide as the window, which no format allows."""
    is_plain = max(op.dilations) == 1 and all(
        p < op.ksize[i // 2] for i, p in enumerate(op.padding)
    )
    return None if is_plain else pool_by_regions(op, b)


def pool_by_regions(op: npu.Pool, b: npu.Builder) -> Value:
    """A pool without padding or dilation for each region whose windows see as many pixels."""
    bands = []
    for rows, height, down in _regions(op, 0):
        band, parts = take(b, op.input, rows, 1), []
        for columns, width, across in _regions(op, 1):
            window = {"ksize": (height, width), "strides": (down, across), "dilations": (1, 1)}
            parts.append(b(op.with_(input=take(b, band, columns, 2), padding=(0,) * 4, **window)))
        bands.append(b.concat(parts, 2))
    return b.concat(bands, 1)


def _regions(op: npu.Pool, axis: int) -> list[tuple[list[int], int, int]]:
    """Along one axis: the pixels to pick, and the window and stride to pool them with."""
    length, stride, gap = shape_of(op.input)[1 + axis], op.strides[axis], op.dilations[axis]
    starts = (i * stride - op.padding[2 * axis] for i in range(op.type.shape[1 + axis]))
    windows = (range(start, start + op.window.extent[axis], gap) for start in starts)
    regions = []
    for size, group in groupby(([i for i in w if 0 <= i < length] for w in windows), len):
        taps = list(group)
        if gap == 1 and size == op.ksize[axis]:
            regions.append((list(range(taps[0][0], taps[-1][-1] + 1)), size, stride))
        else:
            regions.append(([i for window in taps for i in window], size, size))
    return regions


def take(b: npu.Builder, value: Value, indices: Sequence[int], axis: int) -> Value:
    return _sliced(b, value, indices, axis) or b.gather(value, indices, axis)


def _sliced(b: npu.Builder, value: Value, indices: Sequence[int], axis: int) -> Value | None:
    runs: list[list[int]] = []
    for index in indices:
        if runs and index == runs[-1][1]:
            runs[-1][1] += 1
        else:
            runs.append([index, index + 1])
    if len(runs) > MOST_JOINED:
        return None
    return b.concat([b.slice(value, {axis: slice(*run)}) for run in runs], axis)


def slice_for_gather(op: npu.Gather, b: npu.Builder) -> Value | None:
    """Small NPUs cannot gather, but they can join slices."""
    if (known := constant_value(op.indices)) is None:
        return None
    indices = known.ravel().astype(np.int64) % op.source.shape[op.axis]
    joined = _sliced(b, op.input, indices.tolist(), op.axis)
    return joined and b.reshape(joined, op.type.shape)


def join_in_stages(op: npu.Concat, b: npu.Builder) -> Value | None:
    if len(op.inputs) <= MOST_JOINED:
        return None
    starts = range(0, len(op.inputs), MOST_JOINED)
    return b.concat([b.concat(op.inputs[i : i + MOST_JOINED], op.axis) for i in starts], op.axis)


def spread_prelu(op: npu.Binary, b: npu.Builder) -> Value | None:
    """A PReLU operator broadcasts only its slope."""
    if op.function != "prelu" or shape_of(op.lhs) == op.type.shape:
        return None
    return b(op.with_(lhs=b.broadcast(op.lhs, op.type.shape)))


def lower_rank(op: TensorOp, b: npu.Builder) -> Value | None:
    """The same op on tensors of at most four axes, as far as axes can be merged."""
    if op.type.rank <= MOST_AXES:
        return None
    match op:
        case npu.Transpose():
            result: Value | None = _transposed(op, b)
        case npu.Slice() | npu.Pad() | npu.Broadcast():
            result = _axis_by_axis(op, b)
        case npu.Concat():
            result = b.concat([_around(b, value, op.axis) for value in op.inputs], 1)
        case npu.Matmul():
            result = b(op.with_operands([_matrices(b, v, op.type.shape[:-2]) for v in op.operands]))
        case npu.AlongAxes():
            result = b(op.with_(input=b.reshape(op.input, op.extents), axes=(1,)))
        case _:
            result = _merged_elementwise(op, b) if op.elementwise else None
    return result and b.reshape(result, op.type.shape)


def around(shape: Shape, axis: int) -> Shape:
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def _around(b: npu.Builder, value: Value, axis: int) -> Value:
    return b.reshape(value, around(shape_of(value), axis))


def _matrices(b: npu.Builder, value: Value, batch: Shape) -> Value:
    matrix = shape_of(value)[-2:]
    return b.reshape(b.broadcast(value, (*batch, *matrix)), (-1, *matrix))


def _transposed(op: npu.Transpose, b: npu.Builder) -> Value:
    """Brings runs of axes forward, one at a time."""
    value, lengths = op.input, op.source.shape
    wanted = [axis for axis in op.perm if lengths[axis] > 1]
    order = sorted(wanted)
    for first in range(len(wanted)):
        start = end = order.index(wanted[first])
        while end < len(order) and order[end] == wanted[first + end - start]:
            end += 1
        if start > first:
            parts = [order[:first], order[first:start], order[start:end], order[end:]]
            shape = [math.prod(lengths[axis] for axis in part) for part in parts]
            value = b.transpose(b.reshape(value, shape), (0, 2, 1, 3))
            order = parts[0] + parts[2] + parts[1] + parts[3]
    return value


def _axis_by_axis(op: npu.Slice | npu.Pad | npu.Broadcast, b: npu.Builder) -> Value:
    value, shape = op.input, [1] * (op.type.rank - op.source.rank) + list(op.source.shape)
    for axis, length in enumerate(op.type.shape):
        value = b.reshape(value, around(tuple(shape), axis))
        shape[axis] = length
        result = around(tuple(shape), axis)
        if isinstance(op, npu.Slice):
            value = b(npu.Slice(value, (0, op.begin[axis], 0), (1, op.strides[axis], 1), result))
        elif isinstance(op, npu.Pad):
            value = b.pad(value, (0, op.before[axis], 0), (0, op.after[axis], 0), op.value)
        else:
            value = b.broadcast(value, result)
    return value


def _merged_elementwise(op: TensorOp, b: npu.Builder) -> Value | None:
    """Neighbouring axes along which the same operands are repeated become one."""
    shapes = [(1,) * (op.type.rank - len(s)) + s for s in map(shape_of, op.operands)]
    axes = [lengths for lengths in zip(*shapes, strict=True) if max(lengths) > 1]
    runs = groupby(axes, lambda lengths: [n == 1 for n in lengths])
    merged = np.array([np.prod(list(run), 0) for _, run in runs] or [[1] * len(shapes)])
    if len(merged) == op.type.rank:
        return None
    pairs = zip(op.operands, merged.T.tolist(), strict=True)
    return b(op.with_operands([b.reshape(value, shape) for value, shape in pairs]))
