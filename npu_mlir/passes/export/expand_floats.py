"""The `expand-floats` pass."""

from dataclasses import dataclass

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import BOOL, F32, I32, U8, Value, type_of
from npu_mlir.numerics.integer_functions import COMPARISONS
from npu_mlir.passes.export.building import apply, cast, on_floats
from npu_mlir.passes.export.formulas import TOSA_BINARY, TOSA_UNARY, signed_power


@dataclass(frozen=True)
class ExpandFloats(Pass):
    """Restates float32 npu ops in the functions that TOSA has.

    It has no division, square root, mean, softmax or layer norm, and few activations.
    """

    name = "expand-floats"

    def run(self, function: Function) -> None:
        rewrite(function, _unary, _binary, _convert, _mean, _softmax, _normalize)


def _clamped(op: npu.Compute, b: npu.Builder, value: Value) -> Value:
    return b(npu.Convert(value, element=op.element, clamp=op.clamp))


def _unary(op: npu.Unary, b: npu.Builder) -> Value | None:
    if type_of(op.input).dtype != F32 or op.function not in TOSA_UNARY:
        return None
    return _clamped(op, b, TOSA_UNARY[op.function](on_floats(b), op.input, op.alpha))


def _binary(op: npu.Binary, b: npu.Builder) -> Value | None:
    if type_of(op.lhs).dtype != F32:
        return None
    if op.function in ("logical_and", "logical_or"):
        return _clamped(op, b, apply(b, op.function, *(cast(b, v, BOOL) for v in op.operands)))
    if op.function in COMPARISONS and op.type.dtype != BOOL:
        return _clamped(op, b, apply(b, op.function, op.lhs, op.rhs))
    if op.function == "pow":
        return _power(op, b)
    if op.function not in TOSA_BINARY:
        return None
    return _clamped(op, b, TOSA_BINARY[op.function](on_floats(b), op.lhs, op.rhs))


def _power(op: npu.Binary, b: npu.Builder) -> Value | None:
    """TOSA leaves a power of a negative number undefined. A whole constant one becomes products."""
    known = constant_value(op.rhs)
    if known is None or known.min() != known.max() or not float(known.min()).is_integer():
        base, bases = op.lhs.owner, constant_value(op.lhs)
        is_magnitude = isinstance(base, npu.Unary) and base.function == "abs" and not base.clamp
        if is_magnitude or (bases is not None and not (bases < 0).any()):
            return None
        return _clamped(op, b, signed_power(on_floats(b), op.lhs, op.rhs))
    result = op.lhs if known.min() else b.constant(1.0)
    for bit in f"{abs(int(known.min())):b}"[1:]:
        result = apply(b, "mul", result, result)
        result = apply(b, "mul", result, op.lhs) if bit == "1" else result
    result = on_floats(b)("reciprocal", result) if known.min() < 0 else result
    return _clamped(op, b, b.broadcast(result, op.type.shape))


def _convert(op: npu.Convert, b: npu.Builder) -> Value | None:
    """Floats have no casts to or from booleans and unsigned bytes."""
    if op.source.quant or op.type.quant or F32 not in (op.source.dtype, op.type.dtype):
        return None
    if op.type.dtype == BOOL:
        return apply(b, "not_equal", op.input, 0)
    if op.source.dtype == BOOL:
        return _clamped(op, b, on_floats(b)("select", op.input, 1, 0))
    if U8 in (op.source.dtype, op.type.dtype):
        return _clamped(op, b, cast(b, op.input, I32))
    return None


def _mean(op: npu.Reduce, b: npu.Builder) -> Value | None:
    if op.function != "mean" or type_of(op.input).dtype != F32:
        return None
    total = b(npu.Reduce(op.input, op.axes, "sum", element=F32))
    return _clamped(op, b, apply(b, "mul", total, 1 / op.extents[1]))


def _softmax(op: npu.Softmax, b: npu.Builder) -> Value | None:
    if type_of(op.input).dtype != F32:
        return None
    f = on_floats(b)
    scores = op.input if op.beta == 1 else f("mul", op.input, op.beta)
    shifted = f("sub", scores, b(npu.Reduce(scores, op.axes, "max", element=F32)))
    total = b(npu.Reduce(powers := f("exp", shifted), op.axes, "sum", element=F32))
    return _clamped(
        op, b, f("sub", shifted, f("log", total)) if op.log else f("div", powers, total)
    )


def _normalize(op: npu.Normalize, b: npu.Builder) -> Value | None:
    if type_of(op.input).dtype != F32:
        return None
    f = on_floats(b)
    deviation = f("sub", op.input, b(npu.Reduce(op.input, op.axes, "mean", element=F32)))
    variance = b(npu.Reduce(f("square", deviation), op.axes, "mean", element=F32))
    return _clamped(op, b, f("mul", deviation, f("rsqrt", f("add", variance, op.epsilon))))
