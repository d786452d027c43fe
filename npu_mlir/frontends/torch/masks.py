"""Which places an attention mask hides, found from what the mask is made of.

The quantizer can bound a mask only if nothing but a softmax reads it.
"""

import math
from functools import cache

from npu_mlir.dialects import movement, tf
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import Value, shape_of

HIDDEN_BY = "HiddenBy"
"""The kind of node that stands for `hidden_by`."""


def hidden_by(b: tf.Builder, mask: Value) -> Value:
    """Where the mask is minus infinity. Finite terms and factors are taken not to overflow."""

    @cache
    def equals(value: Value, infinity: float) -> Value:
        match op := value.owner:
            case tf.SelectV2():
                condition, *sides = op.operands
                return b(tf.SelectV2(condition, *(equals(side, infinity) for side in sides)))
            case tf.AddV2():
                return b(tf.LogicalOr(*(equals(term, infinity) for term in op.operands)))
            case tf.Mul() if factor := _finite_scalar(op.rhs):
                return b.broadcast(equals(op.lhs, infinity * factor), shape_of(value))
            case movement.Movement() if not isinstance(op, movement.Pad):
                return b(op.with_(input=equals(op.input, infinity)))
        return b.with_constant(tf.Equal, value, infinity)

    return equals(mask, -math.inf)


def _finite_scalar(value: Value) -> float | None:
    known = constant_value(value)
    if known is None or known.size != 1 or not math.isfinite(known.item()):
        return None
    return float(known.item())
