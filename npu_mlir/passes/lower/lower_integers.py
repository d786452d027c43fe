"""Run-time arithmetic on plain integers, such as indices and token ids, by way of floats."""

import math

import numpy as np

from npu_mlir.diagnostics import listing, warn
from npu_mlir.dialects import movement, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import BOOL, F32, I16, I32, Value, type_of
from npu_mlir.numerics.quantization import Array

# float32 holds every whole number up to here.
EXACT = 1 << 24
# And float16, in which `to-fp16` lets a reduction work.
EXACT_IN_HALVES = 1 << 11

Arithmetic = tf.Unary | tf.Binary | tf.Clamp | tf.Reduction


def lower_integers(function: Function) -> None:
    """Warns unless the types and constants prove that every result is exact."""
    reach: dict[Value, float] = {}
    unproven = []
    for op in function.walk():
        if not isinstance(op, TensorOp):
            continue
        operands = [reach.get(value, _type_reach(value)) for value in op.data_operands]
        if _is_plain_integer(op.result):
            reach[op.result] = min(_reach(op, operands), _type_reach(op.result))
        if isinstance(op, Arithmetic) and _is_plain_integer(op.operands[0]):
            _require_float_form(op)
            if not _is_exact(op, operands):
                unproven.append(layer_name(op) or op.name)
    if names := list(dict.fromkeys(unproven)):
        warn(
            f"these layers compute integers as floats, exactly only up to {EXACT} "
            f"({EXACT_IN_HALVES} for a reduction in fp16): {listing(names)}"
        )
    rewrite(function, _through_floats)


def _through_floats(op: Arithmetic, b: tf.Builder) -> Value | None:
    if not _is_plain_integer(op.operands[0]):
        return None
    # By way of int32, so that `to-fp16` knows them for indices.
    wide = [b(tf.Cast(v, I32)) if type_of(v).dtype == I16 else v for v in op.operands]
    result = b(op.with_operands([b(tf.Cast(value, F32)) for value in wide]))
    if type_of(result).is_float:  # a narrow type wraps around, which only a cast of integers does
        result = b(tf.Cast(result, I32))
    return b(tf.Cast(result, op.type.element))


def _require_float_form(op: TensorOp) -> None:
    way_out = "cast to float first, or cut the graph with inputs and outputs"
    if isinstance(op, tf.Pow):
        raise error_at(op, f"a power of {type_of(op.lhs)} must be constant; {way_out}")
    for known in map(constant_value, op.operands):
        if known is not None and not _only_compares(op) and _largest(known) > EXACT:
            raise error_at(op, f"the integer {_largest(known):.0f} is over {EXACT}; {way_out}")


def _is_exact(op: TensorOp, operands: list[float]) -> bool:
    if op.type.dtype == BOOL:  # rounding takes no large number past a small one
        return min(operands) < EXACT
    limit = EXACT_IN_HALVES if isinstance(op, tf.Reduction) else EXACT
    return max(*operands, _reach(op, operands)) <= limit


def _reach(op: TensorOp, operands: list[float]) -> float:
    """A bound on the magnitude of the result before it wraps, given those of the operands."""
    if (known := constant_value(op.result)) is not None:
        return _largest(known)
    terms = type_of(op.operands[0]).size / max(op.type.size, 1)
    match op:
        case tf.ArgMax():
            return terms
        case tf.Sum():
            return terms * operands[0]
        case tf.AddV2() | tf.Sub():
            return sum(operands)
        case tf.Mul() | tf.PRelu() | tf.Square():
            return operands[0] * max(operands[-1], 1)
        case tf.SquaredDifference():
            return sum(operands) ** 2
        case tf.FloorMod():
            return operands[1]
        case tf.Clamp():
            return max(abs(float(np.clip(x, *op.bounds))) for x in (-operands[0], operands[0]))
        case movement.Pad():
            return max(*operands, abs(op.value))
        case tf.Prod() | tf.Pow():
            return math.inf
    is_bounded = op.moves_data or isinstance(op, Arithmetic | tf.Cast | tf.SelectV2)
    return max(operands) if is_bounded else math.inf


def _only_compares(op: TensorOp) -> bool:
    return op.type.dtype == BOOL or isinstance(op, tf.Maximum | tf.Minimum)


def _type_reach(value: Value) -> float:
    dtype = type_of(value).dtype
    return 1 if dtype == BOOL else 2.0 ** (8 * dtype.itemsize) if dtype.kind in "iu" else math.inf


def _is_plain_integer(value: Value) -> bool:
    return type_of(value).dtype.kind in "iu" and not type_of(value).quant


def _largest(values: Array) -> float:
    return float(np.abs(values.astype(np.float64)).max(initial=0))
