"""Gives elementwise arithmetic one spelling."""

import math

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.op import Constant, TensorOp, constant_value
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.passes.simplify.matching import (
    compact,
    feeds_step,
    float_constant,
    float_scalar,
    is_constant,
    private,
)

# A constant may outgrow its operands only while it has at most this many elements.
LARGEST_EXPANSION = 1 << 16

_POWERS: dict[float | None, type[tf.Unary]] = {
    2: tf.Square,
    0.5: tf.Sqrt,
    -0.5: tf.Rsqrt,
    -1: tf.Reciprocal,
}


def fold(op: TensorOp, b: tf.Builder) -> Value | None:
    if not op.is_identity and not all(isinstance(v.owner, Constant) for v in op.operands):
        return None
    given = sum(math.prod(shape_of(value)) for value in op.operands)
    return b.fold(op) if op.type.size <= max(given, LARGEST_EXPANSION) else None


def cancel_casts(op: quant.QCast, b: tf.Builder) -> Value | None:
    cast = op.input.owner
    return cast.input if isinstance(cast, quant.DCast) and cast.quant == op.quant else None


def move_constant_right(op: tf.Binary, b: tf.Builder) -> Value | None:
    if op.commutes and is_constant(op.lhs) and not is_constant(op.rhs):
        return b(op.with_(lhs=op.rhs, rhs=op.lhs))
    return None


def shrink_constant(op: tf.Binary, b: tf.Builder) -> Value | None:
    """A constant need not repeat what broadcasting would."""
    known = constant_value(op.rhs)
    if known is None or is_constant(op.lhs) or (small := compact(known)).shape == known.shape:
        return None
    if np.broadcast_shapes(shape_of(op.lhs), small.shape) != op.type.shape:
        return None
    return b.with_constant(type(op), op.lhs, small)


def drop_broadcast(op: tf.Binary | tf.SelectV2, b: tf.Builder) -> Value | None:
    for index, value in enumerate(op.operands):
        if isinstance(value.owner, tf.BroadcastTo):
            operands = [*op.operands[:index], value.owner.input, *op.operands[index + 1 :]]
            if np.broadcast_shapes(*map(shape_of, operands)) == op.type.shape:
                return b(op.with_operands(operands))
    return None


def subtract_by_adding(op: tf.Sub, b: tf.Builder) -> Value | None:
    known = float_constant(op.rhs)
    return (
        None if known is None or is_constant(op.lhs) else b.with_constant(tf.AddV2, op.lhs, -known)
    )


def divide_by_multiplying(op: tf.RealDiv, b: tf.Builder) -> Value | None:
    divisor = float_constant(op.rhs)
    if divisor is None or is_constant(op.lhs):
        return None
    with np.errstate(all="ignore"):
        inverse = 1 / divisor
    if not np.all(np.isfinite(inverse) & (np.abs(inverse) >= np.finfo(divisor.dtype).tiny)):
        return None
    is_exact = np.all(np.abs(np.frexp(divisor)[0]) == 0.5)
    if not is_exact and feeds_step(op.result, strictly=True):
        return None
    return b.with_constant(tf.Mul, op.lhs, inverse)


def name_power(op: tf.Pow, b: tf.Builder) -> Value | None:
    kind = _POWERS.get(float_scalar(op.rhs))
    return b(kind(op.lhs)) if kind and shape_of(op.lhs) == op.type.shape else None


def bound_to_clamp(op: tf.Maximum | tf.Minimum, b: tf.Builder) -> Value | None:
    bound = float_scalar(op.rhs)
    if bound is None or shape_of(op.lhs) != op.type.shape:
        return None
    return b.clamp(op.lhs, low=bound) if isinstance(op, tf.Maximum) else b.clamp(op.lhs, high=bound)


def merge_clamps(op: tf.Clamp, b: tf.Builder) -> Value | None:
    if not isinstance(inner := private(op.input), tf.Clamp):
        return None
    b.absorb(inner)
    return b.clamp(inner.input, *np.clip(inner.bounds, *op.bounds))


def name_clamp(op: tf.ClipByValue, b: tf.Builder) -> Value | None:
    named = b.clamp(op.input, *op.bounds)
    return None if isinstance(named.owner, tf.ClipByValue) else named


PATTERNS = (
    fold,
    cancel_casts,
    move_constant_right,
    shrink_constant,
    drop_broadcast,
    subtract_by_adding,
    divide_by_multiplying,
    name_power,
    bound_to_clamp,
    merge_clamps,
    name_clamp,
)
