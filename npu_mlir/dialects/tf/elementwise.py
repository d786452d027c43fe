"""Elementwise ops. Binary ones broadcast as numpy does."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from npu_mlir.dialects.rules import broadcast_shape, require_floats
from npu_mlir.ir.fields import ResultElement
from npu_mlir.ir.op import TensorOp, constant_value, require
from npu_mlir.ir.types import BOOL, I64, U64, Type, Value, shape_of, type_of
from npu_mlir.numerics.functions import BINARY, UNARY, UNARY_ON_INTEGERS, cast
from npu_mlir.numerics.quantization import Array


def _plain(value: Value) -> Type:
    type = type_of(value)
    require(not type.quant, "takes no quantized tensors; put a quant.dcast before it")
    require(type.dtype != U64, "arithmetic on uint64 is not supported; cast it to int64")
    return type


class Unary(TensorOp):
    """Applies the function of `numerics.functions.UNARY` that the subclass names."""

    elementwise = True
    function: ClassVar[str]
    input: Value

    @property
    def parameter(self) -> float:
        return 0.0

    def infer(self) -> Type:
        if self.function not in UNARY_ON_INTEGERS:
            require_floats(self.input)
        return _plain(self.input)

    def evaluate(self, *operands: Array) -> Array:
        return UNARY[self.function](operands[0], self.parameter)


class Binary(TensorOp):
    """Applies the function of `numerics.functions.BINARY` that the subclass names."""

    elementwise = True
    exact = True
    function: ClassVar[str]
    commutes: ClassVar[bool] = False
    neutral: ClassVar[float | None] = None
    lhs: Value
    rhs: Value

    def infer(self) -> Type:
        lhs, rhs = _plain(self.lhs), _plain(self.rhs)
        require(lhs.dtype == rhs.dtype, f"cannot combine {lhs} with {rhs}")
        return lhs.reshaped(broadcast_shape(lhs.shape, rhs.shape))

    def evaluate(self, *operands: Array) -> Array:
        return BINARY[self.function](*operands)

    @property
    def is_identity(self) -> bool:
        if self.neutral is None or self.type.shape != shape_of(self.lhs):
            return False
        known = constant_value(self.rhs)
        return known is not None and bool(np.all(known == self.neutral))


class Comparison(Binary):
    def infer(self) -> Type:
        return super().infer().holding(BOOL)


class Clamp(TensorOp):
    """Limits values to `bounds`, which the op before it can usually do for nothing."""

    elementwise = True
    exact = True
    input: Value

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def stored_bounds(self) -> tuple[float, float]:
        """For integers, the bounds as whole numbers that the type holds."""
        if not type_of(self.input).is_plain_integer:
            return self.bounds
        limits = np.iinfo(type_of(self.input).dtype)
        low, high = (int(min(max(bound, limits.min), limits.max)) for bound in self.bounds)
        return low, high

    def infer(self) -> Type:
        require(self.bounds[0] <= self.bounds[1], f"the bounds {list(self.bounds)} are reversed")
        return _plain(self.input)

    def evaluate(self, *operands: Array) -> Array:
        return np.clip(operands[0], *self.stored_bounds)


class Relu(Clamp):
    """max(x, 0)."""

    name = "tf.Relu"


class Relu6(Clamp):
    """min(max(x, 0), 6)."""

    name = "tf.Relu6"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 6.0


class ClipByValue(Clamp):
    name = "tf.ClipByValue"
    min: float = -math.inf
    max: float = math.inf

    @property
    def bounds(self) -> tuple[float, float]:
        return self.min, self.max

    @property
    def is_identity(self) -> bool:
        return self.bounds == (-math.inf, math.inf)


class Cast(TensorOp):
    """Converts between plain types. Floats become integers toward zero."""

    name = "tf.Cast"
    elementwise = True
    exact = True
    input: Value
    element: ResultElement

    def infer(self) -> Type:
        require(isinstance(self.element, np.dtype), "cannot quantize; use quant.qcast")
        require(not type_of(self.input).quant, "takes no quantized tensors; use quant.dcast")
        return type_of(self.input).holding(self.element)

    def evaluate(self, *operands: Array) -> Array:
        return cast(operands[0], self.type.dtype)

    @property
    def is_identity(self) -> bool:
        return self.input.type == self.result.type


class SelectV2(TensorOp):
    """`chosen` where the condition holds, `otherwise` elsewhere."""

    name = "tf.SelectV2"
    elementwise = True
    exact = True
    condition: Value
    chosen: Value
    otherwise: Value

    def infer(self) -> Type:
        require(type_of(self.condition).dtype == BOOL, "the condition must be boolean")
        chosen, otherwise = _plain(self.chosen), _plain(self.otherwise)
        require(chosen.dtype == otherwise.dtype, f"cannot combine {chosen} with {otherwise}")
        return chosen.reshaped(broadcast_shape(*map(shape_of, self.operands)))

    def evaluate(self, *operands: Array) -> Array:
        return np.where(operands[0], operands[1], operands[2])

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.chosen, self.otherwise]


class LeakyRelu(Unary):
    """x if it is positive, and otherwise alpha * x."""

    name, function = "tf.LeakyRelu", "leaky_relu"
    alpha: float = 0.2

    @property
    def parameter(self) -> float:
        return self.alpha


class Elu(Unary):
    """x if it is positive, and otherwise alpha * (exp(x) - 1)."""

    name, function = "tf.Elu", "elu"
    alpha: float = 1.0

    @property
    def parameter(self) -> float:
        return self.alpha


class Abs(Unary):
    """The magnitude."""

    name, function = "tf.Abs", "abs"


class Neg(Unary):
    """-x."""

    name, function = "tf.Neg", "neg"


class Sign(Unary):
    """-1, 0 or 1."""

    name, function = "tf.Sign", "sign"


class Floor(Unary):
    """The largest whole number that is not larger."""

    name, function = "tf.Floor", "floor"


class Ceil(Unary):
    """The least whole number that is not smaller."""

    name, function = "tf.Ceil", "ceil"


class Round(Unary):
    """The nearest whole number, with ties to even."""

    name, function = "tf.Round", "round"
    exact = True


class RoundToHalf(Unary):
    """The nearest float16, still held as a float32."""

    name, function = "tf.RoundToHalf", "round_to_half"
    exact = True


class RoundToBfloat16(Unary):
    """The nearest bfloat16, still held as a float32."""

    name, function = "tf.RoundToBfloat16", "round_to_bfloat16"
    exact = True


class Square(Unary):
    """x * x."""

    name, function = "tf.Square", "square"


class Sqrt(Unary):
    """The square root."""

    name, function = "tf.Sqrt", "sqrt"


class Rsqrt(Unary):
    """1 / sqrt(x)."""

    name, function = "tf.Rsqrt", "rsqrt"


class Reciprocal(Unary):
    """1 / x."""

    name, function = "tf.Reciprocal", "reciprocal"


class Exp(Unary):
    """e to the power x."""

    name, function = "tf.Exp", "exp"


class Log(Unary):
    """The natural logarithm."""

    name, function = "tf.Log", "log"


class Expm1(Unary):
    """exp(x) - 1, without losing the digits of a small x."""

    name, function = "tf.Expm1", "expm1"


class Log1p(Unary):
    """log(1 + x), without losing the digits of a small x."""

    name, function = "tf.Log1p", "log1p"


class Sin(Unary):
    """The sine, of radians."""

    name, function = "tf.Sin", "sin"


class Cos(Unary):
    """The cosine, of radians."""

    name, function = "tf.Cos", "cos"


class Erf(Unary):
    """The error function."""

    name, function = "tf.Erf", "erf"


class Erfc(Unary):
    """1 - erf(x), without losing the digits of its tail."""

    name, function = "tf.Erfc", "erfc"


class Sigmoid(Unary):
    """1 / (1 + exp(-x))."""

    name, function = "tf.Sigmoid", "sigmoid"


class Tanh(Unary):
    """The hyperbolic tangent."""

    name, function = "tf.Tanh", "tanh"


class Softplus(Unary):
    """log(1 + exp(x))."""

    name, function = "tf.Softplus", "softplus"


class Softsign(Unary):
    """x / (1 + abs(x))."""

    name, function = "tf.Softsign", "softsign"


class HardSwish(Unary):
    """x * relu6(x + 3) / 6."""

    name, function = "tf.HardSwish", "hard_swish"


class Swish(Unary):
    """x * sigmoid(x)."""

    name, function = "tf.Swish", "swish"


class Gelu(Unary):
    """x * (1 + erf(x / sqrt(2))) / 2."""

    name, function = "tf.Gelu", "gelu"


class GeluTanh(Unary):
    """x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2."""

    name, function = "tf.GeluTanh", "gelu_tanh"


class LogicalNot(Unary):
    """Whether it is false."""

    name, function = "tf.LogicalNot", "logical_not"


class AddV2(Binary):
    """lhs + rhs. Like every binary op, it broadcasts as numpy does."""

    name, function = "tf.AddV2", "add"
    commutes, neutral = True, 0


class Sub(Binary):
    """lhs - rhs."""

    name, function = "tf.Sub", "sub"
    neutral = 0


class Mul(Binary):
    """lhs * rhs."""

    name, function = "tf.Mul", "mul"
    commutes, neutral = True, 1


class RealDiv(Binary):
    """lhs / rhs. Integers divide toward zero."""

    name, function = "tf.RealDiv", "div"
    neutral = 1


class Maximum(Binary):
    """The larger of the two."""

    name, function = "tf.Maximum", "max"
    commutes = True


class Minimum(Binary):
    """The smaller of the two."""

    name, function = "tf.Minimum", "min"
    commutes = True


class SquaredDifference(Binary):
    """The square of lhs - rhs."""

    name, function = "tf.SquaredDifference", "squared_difference"
    commutes = True


class PRelu(Binary):
    """lhs if it is positive, and otherwise lhs * rhs."""

    name, function = "tf.PRelu", "prelu"


class Pow(Binary):
    """lhs to the power rhs."""

    name, function = "tf.Pow", "pow"
    exact, neutral = False, 1


class FloorDiv(Binary):
    """The floor of lhs / rhs."""

    name, function = "tf.FloorDiv", "floor_div"
    exact = False


class FloorMod(Binary):
    """The remainder of `FloorDiv`, which has the sign of rhs."""

    name, function = "tf.FloorMod", "floor_mod"
    exact = False


class Equal(Comparison):
    """Whether lhs == rhs, which is false for NaN."""

    name, function = "tf.Equal", "equal"


class NotEqual(Comparison):
    """Whether lhs != rhs, which is true for NaN."""

    name, function = "tf.NotEqual", "not_equal"


class Less(Comparison):
    """Whether lhs < rhs."""

    name, function = "tf.Less", "less"


class LessEqual(Comparison):
    """Whether lhs <= rhs."""

    name, function = "tf.LessEqual", "less_equal"


class Greater(Comparison):
    """Whether lhs > rhs."""

    name, function = "tf.Greater", "greater"


class GreaterEqual(Comparison):
    """Whether lhs >= rhs."""

    name, function = "tf.GreaterEqual", "greater_equal"


class LogicalAnd(Comparison):
    """Whether both are true."""

    name, function = "tf.LogicalAnd", "logical_and"


class LogicalOr(Comparison):
    """Whether either is true."""

    name, function = "tf.LogicalOr", "logical_or"


class BitLength(Unary):
    """How many bits an int64 needs, read as unsigned."""

    name, function = "tf.BitLength", "bit_length"

    def infer(self) -> Type:
        require(type_of(self.input).dtype == I64, f"takes int64, not {type_of(self.input)}")
        return super().infer()


class WholeRoot(BitLength):
    """The square root of an int64 that is read as unsigned, rounded down."""

    name, function = "tf.WholeRoot", "whole_root"
