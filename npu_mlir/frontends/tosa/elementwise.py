"""Elementwise tosa ops."""

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu, tf
from npu_mlir.frontends.tosa.call import Call, operator, quantized, retyped
from npu_mlir.frontends.tosa.deferred import EVERY_INT8, Combined, Deferred, Rescale, Widened
from npu_mlir.frontends.tosa.integers import long, saturated, scaled
from npu_mlir.frontends.tosa.rescale import widened
from npu_mlir.ir.types import BOOL, F32, I8, I32, I64, Value, type_of

_UNARY: dict[str, type[tf.Unary]] = {
    "abs": tf.Abs,
    "ceil": tf.Ceil,
    "cos": tf.Cos,
    "erf": tf.Erf,
    "exp": tf.Exp,
    "floor": tf.Floor,
    "log": tf.Log,
    "logical_not": tf.LogicalNot,
    "rsqrt": tf.Rsqrt,
    "sigmoid": tf.Sigmoid,
    "sin": tf.Sin,
    "tanh": tf.Tanh,
}
_BINARY: dict[str, type[tf.Binary]] = {
    "equal": tf.Equal,
    "greater": tf.Greater,
    "greater_equal": tf.GreaterEqual,
    "logical_and": tf.LogicalAnd,
    "logical_or": tf.LogicalOr,
    "logical_xor": tf.NotEqual,
    "intdiv": tf.RealDiv,
    "pow": tf.Pow,
}
_ALIGNED: dict[str, type[tf.Binary]] = {
    "add": tf.AddV2,
    "sub": tf.Sub,
    "maximum": tf.Maximum,
    "minimum": tf.Minimum,
}


def unless_nan(b: tf.Builder, x: Value, instead: Value) -> Value:
    return b(tf.SelectV2(b(tf.Equal(x, x)), x, instead))


@operator(1, *_UNARY)
def _unary(call: Call) -> Value:
    return call.b(_UNARY[call.name](call.plain(0)))


@operator(1, "reciprocal")
def _reciprocal(call: Call) -> Value:
    root = (x := call.plain(0)).owner
    return call.b(tf.Sqrt(root.input) if isinstance(root, tf.Rsqrt) else tf.Reciprocal(x))


@operator(3, "negate")
def _negate(call: Call) -> Value:
    b, zeros = call.b, call.zero_point(1) + call.zero_point(2)
    if call.dtype.itemsize >= 4 and not zeros:
        return b(tf.Neg(call.plain(0)))
    return saturated(b, b(tf.Sub(b.constant(zeros, I64), long(b, call.plain(0)))), call.dtype)


@operator(2, *_BINARY)
def _binary(call: Call) -> Value:
    return call.b(_BINARY[call.name](call.plain(0), call.plain(1)))


@operator(2, *_ALIGNED)
def _aligned(call: Call) -> Value | Deferred:
    b, kind, (lhs, rhs) = call.b, _ALIGNED[call.name], call.operands
    if isinstance(lhs, Widened) and isinstance(rhs, Widened):
        call.attributes.get("nan_mode")
        return _combined(b, kind, lhs, rhs)
    x, y = call.plain(0), call.plain(1)
    if call.name.endswith("imum") and call.ignores_nan():
        x, y = unless_nan(b, x, y), unless_nan(b, y, x)
    return b(kind(x, y))


def _combined(b: tf.Builder, kind: type[tf.Binary], lhs: Widened, rhs: Widened) -> Combined:
    shape = np.broadcast_shapes(lhs.shape, rhs.shape)
    return Combined(shape, lambda: b(kind(lhs.value, rhs.value)), kind.function, lhs, rhs)


@operator(3, "mul")
def _mul(call: Call) -> Value | Deferred:
    b, (shift,) = call.b, call.ints(2, "shift")
    if not 0 <= shift < 63 or (shift and call.dtype != I32):
        raise CompileError(f"cannot shift {call.dtype} by {shift}; correct the shift")
    if call.dtype == F32:
        return _float_product(b, call.plain(0), call.plain(1))
    if shift:
        product = b(tf.Mul(long(b, call.plain(0)), long(b, call.plain(1))))
        return b(tf.Cast(scaled(b, product, Rescale(np.array(1), np.array(shift), False, 0)), I32))
    lhs, rhs = (_as_int32(call, index) for index in (0, 1))
    if isinstance(lhs, Widened) and isinstance(rhs, Widened):
        return _combined(b, tf.Mul, lhs, rhs)
    if lhs is rhs and isinstance(lhs, Combined) and lhs.function == "sub":
        return _combined(b, tf.SquaredDifference, lhs.lhs, lhs.rhs)
    return b(tf.Mul(*(b(tf.Cast(call.plain(index), call.dtype)) for index in (0, 1))))


def _as_int32(call: Call, index: int) -> Value | Deferred:
    x = call.operands[index]
    if isinstance(x, Deferred) or (type_of(x).dtype, call.dtype) != (I8, I32):
        return x
    return widened(call.b, x, 0, 1, EVERY_INT8)


def _float_product(b: tf.Builder, lhs: Value, rhs: Value) -> Value:
    """TOSA spells a softmax out, but the quantizer must know one."""
    powers, inverse = lhs.owner, rhs.owner
    total = inverse.input.owner if isinstance(inverse, tf.Reciprocal) else None
    if not isinstance(powers, tf.Exp) or not isinstance(total, tf.Sum) or total.input is not lhs:
        return b(tf.Mul(lhs, rhs))
    scores = powers.input
    if isinstance(below := scores.owner, tf.Sub) and isinstance(top := below.rhs.owner, tf.Max):
        scores = below.lhs if (top.input, top.axes) == (below.lhs, total.axes) else scores
    return b(tf.Softmax(scores, total.axes))


@operator(3, "select")
def _select(call: Call) -> Value:
    return call.b(tf.SelectV2(*map(call.plain, range(3))))


@operator(1, "clamp")
def _clamp(call: Call) -> Value:
    b, low, high = call.b, float(call.field("min_val")), float(call.field("max_val"))
    if call.result.scalar == "ui8":
        raise CompileError("takes signed integers; rescale its input to int8")
    if call.ignores_nan():
        return b.clamp(unless_nan(b, call.plain(0), b.constant(low)), low, high)
    if call.dtype == I8:
        x = quantized(b, call.held(0))
        bounds = () if (low, high) == (-128, 127) else (low, high)
        return b(npu.Convert(x, element=type_of(x).element, clamp=bounds))
    largest = float(np.finfo(F32).max) if call.dtype == F32 else np.inf  # it stands for no bound
    low, high = (bound if abs(bound) < largest else bound * np.inf for bound in (low, high))
    return b.clamp(call.plain(0), low, high)


@operator(2, "table")
def _table(call: Call) -> Value:
    if call.dtype != I8:
        raise CompileError("only tables of int8 are supported; export the model in f32 or int8")
    x = quantized(call.b, call.held(0))
    return call.b(npu.Lookup(x, call.known(1, "table"), type_of(x).element))


@operator(1, "cast")
def _cast(call: Call) -> Value | Deferred:
    b, x, source = call.b, call.held(0), type_of(call.held(0))
    is_unsigned = call.attributes.get("input_unsigned") or call.operand_types[0].scalar == "ui8"
    if (source.dtype, call.dtype) == (I8, I32) and not is_unsigned:
        return widened(b, x, 0, 1, EVERY_INT8)
    x = retyped(b, x, source.dtype)
    if is_unsigned:
        x = b.with_constant(tf.FloorMod, long(b, x), 1 << 8 * source.dtype.itemsize)
    if call.dtype == F32:
        rounding = {"f16": tf.RoundToHalf, "bf16": tf.RoundToBfloat16}.get(call.result.scalar)
        return b(rounding(b(tf.Cast(x, F32)))) if rounding else b(tf.Cast(x, F32))
    if source.is_float and call.dtype != BOOL:
        x = b(tf.Round(x))
        if call.dtype.itemsize < 4:
            x = saturated(b, b(tf.Cast(x, I32)), call.result.stored)
    return b(tf.Cast(x, call.dtype))


@operator(1, "identity")
def _identity(call: Call) -> Value | Deferred:
    return call.operands[0]
