"""Functions that a format lacks, from those that it has, as accurate near zero as in the tails."""

import math
from collections.abc import Callable
from typing import Protocol

from npu_mlir.ir.types import Value

_ERFC_TAIL, _ERFC_TERMS = 2.0, 16


class Apply(Protocol):
    """Adds an op for a function of `numerics.functions`, or for "select", in some dialect."""

    def __call__(self, function: str, /, *operands: Value | float) -> Value: ...


def _expm1(f: Apply, x: Value) -> Value:
    return f("mul", f("tanh", f("mul", x, 0.5)), f("add", f("exp", x), 1))


def _log1p(f: Apply, x: Value) -> Value:
    """Near zero, what the sum lost in rounding is given back."""
    rough = f("log", total := f("add", x, 1))
    near = f("sub", rough, f("div", f("sub", f("sub", total, 1), x), total))
    return f("select", f("less", f("abs", x), 0.5), near, rough)


def _erfc(f: Apply, x: Value) -> Value:
    """Where 1 - erf cancels, Laplace's continued fraction takes over."""
    fraction = far = f("max", x, _ERFC_TAIL)
    for term in range(_ERFC_TERMS, 0, -1):
        fraction = f("add", far, f("div", term / 2, fraction))
    bell = f("exp", f("neg", f("mul", far, far)))
    tail = f("div", bell, f("mul", fraction, math.sqrt(math.pi)))
    return f("select", f("greater", x, _ERFC_TAIL), tail, f("sub", 1, f("erf", x)))


FORMULAS: dict[str, Callable[[Apply, Value], Value]] = {
    "erfc": _erfc,
    "expm1": _expm1,
    "log1p": _log1p,
}


def _round(f: Apply, x: Value, _: float) -> Value:
    rest = f("sub", x, low := f("floor", x))
    even = f("mul", f("ceil", f("mul", low, 0.5)), 2)
    nearest = f("select", f("greater", rest, 0.5), f("add", low, 1), low)
    return f("select", f("equal", rest, 0.5), even, nearest)


def _gelu_tanh(f: Apply, x: Value, _: float) -> Value:
    cubic = f("add", x, f("mul", f("mul", f("square", x), x), 0.044715))
    return f("mul", x, f("sigmoid", f("mul", cubic, math.sqrt(8 / math.pi))))


def _floor_div(f: Apply, x: Value, y: Value) -> Value:
    """A product with the reciprocal can fall on the wrong side of a whole number."""
    rough = f("floor", f("div", x, y))
    rest = f("mul", f("sub", x, f("mul", rough, y)), f("sign", y))
    raised = f("select", f("greater_equal", rest, f("abs", y)), f("add", rough, 1), rough)
    return f("select", f("less", rest, 0), f("sub", rough, 1), raised)


def signed_power(f: Apply, x: Value, y: Value) -> Value:
    """From the power of the magnitude."""
    power, parity = f("pow", f("abs", x), y), f("sub", y, f("mul", f("floor", f("mul", y, 0.5)), 2))
    sign = f("select", f("equal", parity, 0), 1, f("select", f("equal", parity, 1), -1, math.nan))
    return f("select", f("less", x, 0), f("mul", power, sign), power)


def _below_zero(f: Apply, x: Value, instead: Value | float) -> Value:
    return f("select", f("less", x, 0), instead, x)


TOSA_UNARY: dict[str, Callable[[Apply, Value, float], Value]] = {
    "erfc": lambda f, x, _: _erfc(f, x),
    "expm1": lambda f, x, _: _expm1(f, x),
    "log1p": lambda f, x, _: _log1p(f, x),
    "elu": lambda f, x, alpha: _below_zero(f, x, f("mul", f("expm1", x), alpha)),
    "gelu": lambda f, x, _: f(
        "mul", f("mul", x, 0.5), f("add", f("erf", f("mul", x, 0.5**0.5)), 1)
    ),
    "gelu_tanh": _gelu_tanh,
    "hard_swish": lambda f, x, _: f(
        "div", f("mul", x, f("min", f("max", f("add", x, 3), 0), 6)), 6
    ),
    "leaky_relu": lambda f, x, alpha: f("prelu", x, alpha),
    "logical_not": lambda f, x, _: f("equal", x, 0),
    "round": _round,
    "sign": lambda f, x, _: f("select", f("greater", x, 0), 1, _below_zero(f, x, -1)),
    "softplus": lambda f, x, _: f(
        "add", f("max", x, 0), f("log1p", f("exp", f("neg", f("abs", x))))
    ),
    "softsign": lambda f, x, _: f("div", x, f("add", f("abs", x), 1)),
    "sqrt": lambda f, x, _: f("reciprocal", f("rsqrt", x)),
    "square": lambda f, x, _: f("mul", x, x),
    "swish": lambda f, x, _: f("mul", x, f("sigmoid", x)),
}
TOSA_BINARY: dict[str, Callable[[Apply, Value, Value], Value]] = {
    "div": lambda f, x, y: f("mul", x, f("reciprocal", y)),
    "floor_div": _floor_div,
    "floor_mod": lambda f, x, y: f("sub", x, f("mul", f("floor_div", x, y), y)),
    "prelu": lambda f, x, slope: _below_zero(f, x, f("mul", x, slope)),
    "squared_difference": lambda f, x, y: f("square", f("sub", x, y)),
}
