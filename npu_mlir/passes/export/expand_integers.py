"""The `expand-integers` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import BOOL, I32, I64, Value, shape_of, type_of
from npu_mlir.numerics.integer_functions import COMPARISONS
from npu_mlir.passes.export.building import apply, cast

_LOGIC = ("logical_and", "logical_or")
_PRIMITIVES = ("add", "sub", "mul", "div", "max", "min", *COMPARISONS)
_DIVISIONS = ("div", "floor_div", "floor_mod")
_FOLDS = {"sum": "add", "mean": "add", "prod": "mul", "max": "max", "min": "min"}


@dataclass(frozen=True)
class ExpandIntegers(Pass):
    """Restates arithmetic on plain integers and booleans in the few ops that every format has.

    Those are add, sub, mul, div, max, min and comparisons of int32 or int64, and logic on booleans.
    No divisor is left that could be zero.
    """

    name = "expand-integers"

    def run(self, function: Function) -> None:
        for op in list(function.walk()):
            if isinstance(op, npu.Binary) and op.on_plain_integers and op.function in _DIVISIONS:
                _guard_division(op)
        rewrite(function, _unary, _binary, _reduce)


def _guard_division(op: npu.Binary) -> None:
    """Division by zero gives zero, and would stop the other runtimes. It becomes 0 / 1."""
    if (known := constant_value(op.rhs)) is not None and known.all():
        return
    b = npu.Builder.before(op)
    is_zero = cast(b, apply(b, "equal", op.rhs, 0), type_of(op.rhs).dtype)
    lhs = apply(b, "sub", op.lhs, apply(b, "mul", op.lhs, is_zero))
    op.operands = [lhs, apply(b, "add", op.rhs, is_zero)]


def _widened(b: npu.Builder, op: npu.Compute) -> list[Value]:
    is_long = I64 in (type_of(value).dtype for value in (*op.operands, op.result))
    return [cast(b, value, I64 if is_long else I32) for value in op.operands]


def _is_whole(op: npu.Compute) -> bool:
    return op.on_plain_integers or type_of(op.operands[0]).dtype == op.type.dtype == BOOL


def _unary(op: npu.Unary, b: npu.Builder) -> Value | None:
    if not op.on_plain_integers:
        return None
    (x,) = _widened(b, op)
    match op.function:
        case "neg":
            result = apply(b, "mul", x, -1)
        case "abs":
            result = apply(b, "max", x, apply(b, "mul", x, -1))
        case "sign":
            result = apply(b, "min", apply(b, "max", x, -1), 1)
        case "square":
            result = apply(b, "mul", x, x)
        case "logical_not":
            result = apply(b, "equal", x, 0)
        case _:
            return None
    return cast(b, result, op.element)


def _binary(op: npu.Binary, b: npu.Builder) -> Value | None:
    if not _is_whole(op) or _is_primitive(op):
        return None
    lhs, rhs = _widened(b, op)
    match op.function:
        case function if function in _LOGIC:
            result = apply(b, function, cast(b, op.lhs, BOOL), cast(b, op.rhs, BOOL))
        case "squared_difference":
            result = apply(b, "mul", difference := apply(b, "sub", lhs, rhs), difference)
        case "prelu":
            below = apply(b, "mul", apply(b, "min", lhs, 0), rhs)
            result = apply(b, "add", apply(b, "max", lhs, 0), below)
        case "floor_div" | "floor_mod":
            result = _floored(b, op.function, lhs, rhs)
        case "pow":
            result = _power(op, b, lhs)
        case function:
            result = apply(b, function, lhs, rhs)
    return cast(b, result, op.element)


def _is_primitive(op: npu.Binary) -> bool:
    dtype, other = type_of(op.lhs).dtype, type_of(op.rhs).dtype
    if dtype == other == BOOL:
        return op.function in (*_LOGIC, "equal", "not_equal")
    result = BOOL if op.function in COMPARISONS else dtype
    if dtype not in (I32, I64) or (other, op.type.dtype) != (dtype, result):
        return False
    return op.function in _PRIMITIVES


def _floored(b: npu.Builder, function: str, lhs: Value, rhs: Value) -> Value:
    quotient = apply(b, "div", lhs, rhs)
    rest = apply(b, "sub", lhs, apply(b, "mul", quotient, rhs))
    signs = [apply(b, "min", apply(b, "max", value, -1), 1) for value in (rest, rhs)]
    overshoots = cast(b, apply(b, "less", apply(b, "mul", *signs), 0), type_of(lhs).dtype)
    if function == "floor_div":
        return apply(b, "sub", quotient, overshoots)
    return apply(b, "add", rest, apply(b, "mul", overshoots, rhs))


def _power(op: npu.Binary, b: npu.Builder, base: Value) -> Value:
    known = constant_value(op.rhs)
    if known is None or known.min() != known.max() or known.min() < 0:
        raise error_at(op, "integers are exported only to one constant power; emit c")
    result = b.constant(np.ones(op.type.shape), type_of(base).dtype)
    for bit in f"{int(known.min()):b}":
        result = apply(b, "mul", result, result)
        result = apply(b, "mul", result, base) if bit == "1" else result
    return result


def _reduce(op: npu.Reduce, b: npu.Builder) -> Value | None:
    if not op.on_plain_integers and type_of(op.input).dtype != BOOL:
        return None
    x, length = b.reshape(_widened(b, op)[0], op.extents), op.extents[1]
    if op.function in _FOLDS:
        result = _folded(b, _FOLDS[op.function], cast(b, x, I64) if op.function == "mean" else x)
    else:
        misses = cast(b, apply(b, "not_equal", x, _folded(b, op.function[3:], x)), I32)
        indices = b.constant(np.arange(length)[:, None], I32)
        result = _folded(b, "min", apply(b, "add", apply(b, "mul", misses, length), indices))
    if op.function == "mean":
        result = apply(b, "div", result, length)
    return b.reshape(cast(b, result, op.element), op.type.shape)


def _folded(b: npu.Builder, function: str, x: Value) -> Value:
    """Combines the two halves of the middle axis, until one element is left."""
    while half := shape_of(x)[1] // 2:
        parts = slice(half), slice(half, 2 * half), slice(2 * half, None)
        first, second, odd = (b.slice(x, {1: part}) for part in parts)
        x = b.concat([apply(b, function, first, second), odd], 1)
    return x
