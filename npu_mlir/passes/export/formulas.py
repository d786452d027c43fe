"""Functions that ONNX lacks, from those that it has, as accurate near zero as in the tails."""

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
