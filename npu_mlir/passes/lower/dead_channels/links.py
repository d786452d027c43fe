"""The ops that channels pass through one by one. A tensor's channels are its last axis."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple, TypeGuard

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.op import TensorOp, constant_value, sole_user
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array


class Link(NamedTuple):
    """Channel `outputs[i]` of a result comes from channel `inputs[i]` of that `operand`."""

    operand: int
    inputs: Array
    outputs: Array


def channel_count(value: Value) -> int:
    return (shape_of(value) or (1,))[-1]


def is_integer_layer(op: Operation) -> TypeGuard[npu.Conv]:
    """Whether it is an integer convolution whose weights can be cut, and are its own."""
    if not isinstance(op, npu.Conv) or op.is_packed or not op.on_integers or not op.type.size:
        return False
    is_known = constant_value(op.weights) is not None and constant_value(op.bias) is not None
    return is_known and sole_user(op.weights) is op


def links_of(op: Operation) -> list[Link] | None:
    """None for an op that needs all its channels."""
    if not isinstance(op, TensorOp) or not op.type.rank or not op.type.size:
        return None
    own = np.arange(op.type.shape[-1])
    if is_integer_layer(op):
        indices = [0] * isinstance(op, npu.Depthwise) + [3] * (op.residual is not None)
        return [Link(index, own, own) for index in indices]
    links = _passing_links(op, own)
    is_computed = any(constant_value(op.operands[link.operand]) is None for link in links)
    return links if is_computed else None


def _passing_links(op: TensorOp, own: Array) -> list[Link]:
    if isinstance(op, npu.Reshape):
        count = channel_count(op.input)
        return [Link(0, own % count, own)] if op.source.rank and len(own) % count == 0 else []
    if isinstance(op, npu.Concat) and op.axis == op.type.rank - 1:
        counts = list(map(channel_count, op.inputs))
        spans = enumerate(zip(counts, accumulate(counts), strict=True))
        return [Link(index, own[:count], own[end - count : end]) for index, (count, end) in spans]
    return [Link(index, own, own) for index in _alike_operands(op)]


def _alike_operands(op: TensorOp) -> Iterator[int]:
    if isinstance(op, CustomOp) or not op.name.startswith("npu."):
        return
    last = op.type.rank - 1
    # A kernel may add floats in an order that depends on the count of channels.
    is_exact = op.moves_data or type_of(op.operands[0]).quant is not None
    if op.elementwise or isinstance(op, npu.Bitcast):
        yield from (i for i, v in enumerate(op.operands) if shape_of(v)[-1:] == op.type.shape[-1:])
    elif is_exact and isinstance(op, npu.Reduce):
        yield from [0] * (last not in op.axes)
    elif is_exact and all(last in axes for axes in op.kept_axes()):
        yield from range(len(op.operands))
