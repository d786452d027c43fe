"""Casts to and from the floats that are held as float32: narrower ones, and doubles."""

from typing import Any

import numpy as np
from xdsl.dialects.builtin import UnitAttr

from npu_mlir.dialects import tf
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import I64, Value, type_of

DOUBLE = "tf.double"  # on a cast of integers to what the file has as float64
DEEPEST = 8

_NARROW_FLOATS: dict[str, type[tf.Unary]] = {
    "half": tf.RoundToHalf,
    "float16": tf.RoundToHalf,
    "bfloat16": tf.RoundToBfloat16,
}
_KEEP_WHOLE = (tf.AddV2, tf.Sub, tf.Mul, tf.Maximum, tf.Minimum, tf.FloorDiv, tf.FloorMod)


def cast(b: tf.Builder, value: Value, dtype: np.dtype[Any], name: str) -> Value:
    """To the type that a file calls `name`.

    A narrow float is rounded. Integers that only pass through doubles, as in TensorFlow's `x / 10`,
    stay integers.
    """
    if dtype.kind in "iu" and constant_value(value) is None:
        value = _truncated(b, value) or value
    result, name = b(tf.Cast(value, dtype)), name.lower()
    is_double = name in ("double", "float64") and type_of(value).is_plain_integer
    if is_double and isinstance(result.owner, tf.Cast):
        result.owner.attributes[DOUBLE] = UnitAttr()
    rounding = _NARROW_FLOATS.get(name)
    return result if rounding is None or type(result.owner) is rounding else b(rounding(result))


def _truncated(b: tf.Builder, value: Value) -> Value | None:
    op = value.owner
    return (
        _in_integers(b, op, tf.RealDiv, DEEPEST)
        if type(op) is tf.RealDiv
        else _whole(b, value, DEEPEST)
    )


def _whole(b: tf.Builder, value: Value, depth: int) -> Value | None:
    """As int64, if it is whole numbers that the file computes in doubles."""
    op, known = value.owner, constant_value(value)
    if known is not None:
        is_whole = np.all((known == np.rint(known)) & (np.abs(known) <= 1 << 24))
        return b.constant(known.astype(I64)) if is_whole else None
    if isinstance(op, tf.Cast) and DOUBLE in op.attributes:
        return b(tf.Cast(op.input, I64))
    if isinstance(op, tf.Floor) and isinstance(op.input.owner, tf.RealDiv):
        return _in_integers(b, op.input.owner, tf.FloorDiv, depth)
    return _in_integers(b, op, type(op), depth) if isinstance(op, _KEEP_WHOLE) else None


def _in_integers(b: tf.Builder, op: tf.Binary, kind: type[tf.Binary], depth: int) -> Value | None:
    if not depth or not op.type.is_float or (lhs := _whole(b, op.lhs, depth - 1)) is None:
        return None
    rhs = _whole(b, op.rhs, depth - 1)
    return None if rhs is None else b(kind(lhs, rhs))
