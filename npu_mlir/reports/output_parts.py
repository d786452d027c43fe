"""The parts of a concatenated output, such as a detector's boxes and its scores."""

from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics.quantization import Array

_REARRANGING = (tf.ConcatV2, tf.Reshape, tf.Transpose, tf.StridedSlice, tf.BroadcastTo)


def parts_of(output: Value, function: Function) -> dict[Value, Array]:
    """For each computed tensor that is moved into the output, a mask of where it lands."""
    sources = reachable([output], _moved)
    if not any(isinstance(value.owner, tf.ConcatV2) for value in sources):
        return {}
    ordered = [*function.arguments, *(value for op in function.walk() for value in op.results)]
    origins: dict[Value, Array] = {}
    parts = {}
    for number, value in enumerate(filter(sources.__contains__, ordered)):
        if not (operands := [origins[operand] for operand in _moved(value)]):
            origins[value], parts[value] = np.full(shape_of(value), number, np.int32), number
        elif isinstance(value.owner, _REARRANGING):
            origins[value] = value.owner.evaluate(*operands)
        else:
            origins[value] = operands[0]
    masks = {
        value: origins[output] == n for value, n in parts.items() if constant_value(value) is None
    }
    return {value: mask for value, mask in masks.items() if mask.any()}


def is_probability(value: Value) -> bool:
    ends = [source.owner for source in reachable([value], _moved) if not _moved(source)]
    return all(type(op) in (tf.Sigmoid, tf.Softmax) for op in ends)


def _moved(value: Value) -> Sequence[Value]:
    op = value.owner
    return op.operands if isinstance(op, (*_REARRANGING, quant.QCast, quant.DCast)) else ()
