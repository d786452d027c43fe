"""Recognizes an activation by its values, however an exporter spelled it."""

from collections.abc import Iterator, Sequence

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import F32, Value, type_of
from npu_mlir.numerics.functions import BINARY, UNARY
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.simplify.matching import compact, float_scalar

Arithmetic = tf.Unary | tf.Binary | tf.Clamp | tf.SelectV2

LONGEST_SPELLING = 16
MOST_SLOPES = 4096
# Admits constants written to five digits, and is a tenth of the gap between the two GELUs.
TOLERANCE = 4e-5

_NAMED = (tf.HardSwish, tf.Swish, tf.Gelu, tf.GeluTanh)
_SIZES = np.concatenate([np.arange(0, 8, 1 / 32), np.geomspace(1e-6, 1e12, 256)])
_PROBES = np.concatenate([[-1], -_SIZES, _SIZES]).astype(F32)


def name_activation(op: Arithmetic, b: tf.Builder) -> Value | None:
    for input, spelling in _spellings(op):
        # Each of these activations reads its input twice, which rules out most chains at once.
        reads = sum(operand is input for step in spelling for operand in step.operands)
        if reads > 1 and input.type == op.result.type and op.type.dtype == F32:
            b.location = op.location
            b.absorb(*spelling)
            if (named := _identify(input, spelling, b)) is not None:
                return named
    return None


def name_uniform_prelu(op: tf.PRelu, b: tf.Builder) -> Value | None:
    slope = float_scalar(op.rhs)
    if slope is None or op.lhs.type != op.result.type:
        return None
    return b(tf.LeakyRelu(op.lhs, slope))


def _spellings(last: TensorOp) -> Iterator[tuple[Value, list[TensorOp]]]:
    """Ever longer runs of ops that end in `last`, read one tensor, and serve nothing else."""
    ops, inputs = [last], _variables(last)
    while len(ops) < LONGEST_SPELLING:
        for value in inputs:
            producer = value.owner
            if isinstance(producer, Arithmetic) and all(u.operation in ops for u in value.uses):
                break
        else:
            return
        ops = [producer, *ops]
        inputs = [v for v in dict.fromkeys(inputs + _variables(producer)) if v is not value]
        if len(inputs) == 1:
            yield inputs[0], ops


def _variables(op: TensorOp) -> list[Value]:
    return [value for value in op.operands if constant_value(value) is None]


def _identify(input: Value, spelling: Sequence[TensorOp], b: tf.Builder) -> Value | None:
    known = {
        value: compact(array)
        for op in spelling
        for value in op.operands
        if (array := constant_value(value)) is not None
    }
    if np.prod(np.broadcast_shapes(*(array.shape for array in known.values()))) > MOST_SLOPES:
        return None
    # A spelling's own constants are where it may jump. The probes run along a new leading axis.
    jumps = [array for array in known.values() if not array.ndim and abs(array) <= _SIZES[-1]]
    x = np.append(_PROBES, jumps).astype(F32).reshape(-1, *[1] * type_of(input).rank)
    known[input] = x
    for op in spelling:
        known[op.result] = op.run([known[value] for value in op.operands])
    y = known[spelling[-1].result]

    with np.errstate(all="ignore"):
        for kind in _NAMED:
            if _agree(y, UNARY[kind.function](x, 0)):
                return b(kind(input))
        slopes = compact(0 - y[0, ...])
        if not _agree(y, BINARY["prelu"](x, slopes)):
            return None
    return b.with_constant(tf.PRelu, input, slopes) if slopes.any() else b.clamp(input, low=0)


def _agree(actual: Array, expected: Array) -> bool:
    return bool(np.allclose(actual, expected, rtol=TOLERANCE, atol=TOLERANCE))
