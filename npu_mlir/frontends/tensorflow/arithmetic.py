"""Elementwise ops and reductions."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends import casts, composites
from npu_mlir.frontends.tensorflow.call import Call, NonTensor, converts
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import BOOL, F32, I32, Value, type_of

_SIGN_ONLY = "not supported, except to read the sign of a float32; replace it"

_UNARY: dict[str, type[tf.Unary | tf.Clamp]] = {
    kind.name.removeprefix("tf."): kind
    for kind in (
        *(tf.Abs, tf.Ceil, tf.Cos, tf.Elu, tf.Erf, tf.Exp, tf.Floor, tf.Log, tf.LogicalNot, tf.Neg),
        *(tf.Reciprocal, tf.Relu, tf.Relu6, tf.Round, tf.Rsqrt, tf.Sigmoid, tf.Sign, tf.Sin),
        *(tf.Softplus, tf.Softsign, tf.Sqrt, tf.Square, tf.Tanh, tf.Erfc, tf.Expm1, tf.Log1p),
    )
} | {"Inv": tf.Reciprocal, "Rint": tf.Round}
_BINARY: dict[str, type[tf.Binary]] = {
    kind.name.removeprefix("tf."): kind
    for kind in (
        *(tf.AddV2, tf.Sub, tf.Mul, tf.RealDiv, tf.FloorDiv, tf.FloorMod, tf.Pow, tf.Maximum),
        *(tf.Minimum, tf.SquaredDifference, tf.Equal, tf.NotEqual, tf.Less, tf.LessEqual),
        *(tf.Greater, tf.GreaterEqual, tf.LogicalAnd, tf.LogicalOr),
    )
} | {"Add": tf.AddV2, "BiasAddV1": tf.AddV2, "Div": tf.RealDiv}
_REDUCTIONS: dict[str, type[tf.Reduction]] = {
    kind.name.removeprefix("tf."): kind for kind in (tf.Sum, tf.Mean, tf.Prod, tf.Max, tf.Min)
}
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


@converts(*_UNARY)
def unary(b: tf.Builder, call: Call) -> Value:
    return b(_UNARY[call.node.kind](call[0]))


@converts(*_BINARY)
def binary(b: tf.Builder, call: Call) -> Value:
    kind = _BINARY[call.node.kind]
    if kind is tf.FloorDiv and type_of(call[0]).is_float:  # its quotient is rounded to float32
        return b(tf.Floor(b(tf.RealDiv(call[0], call[1]))))
    return b(kind(*call.tensors))


@converts("AddN", "AccumulateNV2")
def add_all(b: tf.Builder, call: Call) -> Value:
    return reduce(lambda total, value: b(tf.AddV2(total, value)), call.tensors)


@converts("TruncateDiv")
def truncated(b: tf.Builder, call: Call) -> Value:
    quotient = b(tf.RealDiv(call[0], call[1]))
    if not type_of(quotient).is_float:
        return quotient
    return b(tf.Mul(b(tf.Floor(b(tf.Abs(quotient)))), b(tf.Sign(quotient))))


@converts("Mod", "TruncateMod")
def remainder(b: tf.Builder, call: Call) -> Value:
    return composites.remainder(b, call[0], call[1])


@converts("DivNoNan", "MulNoNan")
def zero_where_right_is(b: tf.Builder, call: Call) -> Value:
    result = b((tf.RealDiv if call.node.kind == "DivNoNan" else tf.Mul)(call[0], call[1]))
    return composites.select(b, b.with_constant(tf.Equal, call[1], 0), b.constant(0.0), result)


@converts("IsNan")
def is_nan(b: tf.Builder, call: Call) -> Value:
    return b(tf.NotEqual(call[0], call[0]))


@converts("IsInf", "IsFinite")
def against_infinity(b: tf.Builder, call: Call) -> Value:
    kind = tf.Equal if call.node.kind == "IsInf" else tf.Less
    return b.with_constant(kind, b(tf.Abs(call[0])), np.inf)


@converts("LeakyRelu")
def leaky_relu(b: tf.Builder, call: Call) -> Value:
    return b(tf.LeakyRelu(call[0], call.attribute("alpha", 0.2)))


@converts("Selu")
def selu(b: tf.Builder, call: Call) -> Value:
    return b.with_constant(tf.Mul, b(tf.Elu(call[0], _SELU_ALPHA)), _SELU_SCALE)


@converts("Tan")
def tan(b: tf.Builder, call: Call) -> Value:
    return b(tf.RealDiv(b(tf.Sin(call[0])), b(tf.Cos(call[0]))))


@converts("Sinh", "Cosh")
def hyperbolic(b: tf.Builder, call: Call) -> Value:
    """Near zero, the difference of two exponentials would lose its digits."""
    kind, power = (tf.Sub, tf.Expm1) if call.node.kind == "Sinh" else (tf.AddV2, tf.Exp)
    twice = b(kind(b(power(call[0])), b(power(b(tf.Neg(call[0]))))))
    return b.with_constant(tf.Mul, twice, 0.5)


@converts("ClipByValue")
def clip(b: tf.Builder, call: Call) -> Value:
    low, high = constant_value(call[1]), constant_value(call[2])
    is_clamp = type_of(call[0]).is_float and not type_of(call[1]).rank + type_of(call[2]).rank
    if is_clamp and low is not None and high is not None:
        return b.clamp(call[0], low.item(), high.item())
    return b(tf.Maximum(b(tf.Minimum(call[0], call[2])), call[1]))


@converts("Cast")
def cast(b: tf.Builder, call: Call) -> Value:
    truncates = call.attribute("Truncate", False) and call.dtype("DstT") == F32
    require(not truncates, "Truncate is set, but floats are only rounded; clear it")
    return casts.cast(b, call[0], call.dtype("DstT"), call.attribute("DstT"))


@dataclass(frozen=True)
class _Bits(NonTensor):
    floats: Value


@converts("Bitcast")
def bits(b: tf.Builder, call: Call) -> NonTensor:
    require((call.attribute("T"), call.attribute("type")) == ("float", "int32"), _SIGN_ONLY)
    return _Bits("the bits of floats, of which only the sign is supported", call[0])


@converts("BitwiseAnd")
def sign_bit(b: tf.Builder, call: Call) -> Value:
    """Keras's `signbit`, which its `argmax` calls. No rewrite keeps the sign of a zero."""
    source, sign = call.operands[0], np.iinfo(I32).min
    if not isinstance(source, _Bits) or not np.array_equal(call.array(1), sign):
        raise CompileError(_SIGN_ONLY)
    is_negative = b.with_constant(tf.Less, source.floats, 0)
    return b(tf.SelectV2(is_negative, b.constant(sign, I32), b.constant(0, I32)))


@converts("Select", "SelectV2")
def select(b: tf.Builder, call: Call) -> Value:
    condition = call[0]
    if call.node.kind == "Select" and type_of(condition).rank == 1:  # it picks whole rows
        condition = b.expand_dims(condition, range(1, type_of(call[1]).rank))
    return composites.select(b, condition, call[1], call[2])


@converts(*_REDUCTIONS)
def reduction(b: tf.Builder, call: Call) -> Value:
    return _reduce(b, call, _REDUCTIONS[call.node.kind], call[0])


@converts("All", "Any")
def logical_reduction(b: tf.Builder, call: Call) -> Value:
    if (known := constant_value(call[0])) is not None:
        function = np.all if call.node.kind == "All" else np.any
        keeps = bool(call.attribute("keep_dims", False))
        return b.constant(function(known, tuple(call.integers(1)), keepdims=keeps))
    kind = tf.Min if call.node.kind == "All" else tf.Max
    return b(tf.Cast(_reduce(b, call, kind, b(tf.Cast(call[0], F32))), BOOL))


@converts("EuclideanNorm")
def euclidean_norm(b: tf.Builder, call: Call) -> Value:
    return b(tf.Sqrt(_reduce(b, call, tf.Sum, b(tf.Square(call[0])))))


def _reduce(b: tf.Builder, call: Call, kind: type[tf.Reduction], value: Value) -> Value:
    return b.reduce(kind, value, call.integers(1), call.attribute("keep_dims", False))


@converts("ArgMax", "ArgMin")
def arg_extreme(b: tf.Builder, call: Call) -> Value:
    kind = tf.ArgMax if call.node.kind == "ArgMax" else tf.ArgMin
    axes = (positive(call.integer(1), call[0]),)
    return b.squeeze(b(kind(call[0], axes, call.dtype("output_type", "int64"))), axes)


@converts("Softmax", "LogSoftmax")
def softmax(b: tf.Builder, call: Call) -> Value:
    kind = tf.Softmax if call.node.kind == "Softmax" else tf.LogSoftmax
    return b(kind(call[0], (positive(-1, call[0]),)))


@converts("Cumsum")
def cumulative_sum(b: tf.Builder, call: Call) -> Value:
    exclusive, reverse = (call.attribute(name, False) for name in ("exclusive", "reverse"))
    return composites.cumulative_sum(b, call[0], call.integer(1), exclusive, reverse)
