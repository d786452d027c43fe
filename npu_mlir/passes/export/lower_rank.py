"""The `lower-rank` pass."""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import (
    Shape,
    Value,
    shape_of,
)
from npu_mlir.passes.export.building import around

MOST_AXES = 4


@dataclass(frozen=True)
class LowerRank(Pass):
    """Restates each op on tensors of at most four axes, as far as its axes can be merged."""

    name = "lower-rank"

    def run(self, function: Function) -> None:
        rewrite(function, _lower_rank)


def _lower_rank(op: TensorOp, b: npu.Builder) -> Value | None:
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
